import { Meter } from "@/components/meter";
import { Card } from "@/components/ui/card";
import { useLanguages } from "@/hooks/use-languages";
import { useNow } from "@/hooks/use-now";
import { bytes, count, duration, plural, visible } from "@/lib/format";
import type { Execution, Run } from "@/lib/types";

interface Usage {
  name: string;
  /** Null until it has been measured. */
  used: number | null;
  limit: number;
  show: (value: number) => string;
  reached?: boolean;
}

function usages(run: Run, execution: Execution, now: number | null, compiles: boolean): Usage[] {
  const limit = (name: string) => execution.limits[name] ?? 0;
  const whenEnded = (value: number) => (run.wall_ms === null ? null : value);
  // Until a compiled program ends, its elapsed time includes compiling, which does not count towards its limit.
  const timed = run.status === "running" && run.kind === "program" && !compiles;
  const soFar = timed && now && run.started_at ? Math.max(0, now - Date.parse(run.started_at)) : null;
  const all: (Usage | false)[] = [
    { name: "Time", used: run.wall_ms ?? soFar, limit: limit("timeout_ms"), show: duration },
    execution.compile_ms !== null && {
      name: "Compiling",
      used: execution.compile_ms,
      limit: limit("compile_timeout_ms"),
      show: duration,
    },
    {
      name: "CPU time",
      used: run.cpu_ms,
      limit: (limit("timeout_ms") * limit("cpu_millicores")) / 1000,
      show: duration,
    },
    {
      name: "Peak memory",
      used: run.peak_memory_bytes,
      limit: limit("memory_mb") * 2 ** 20,
      show: bytes,
      reached: run.status === "out_of_memory",
    },
    { name: "Printed", used: whenEnded(execution.output_bytes), limit: limit("output_bytes"), show: bytes },
    { name: "Files out", used: whenEnded(execution.changed_bytes), limit: limit("files_bytes"), show: bytes },
    execution.max_executions !== null && {
      name: "Executions",
      used: execution.number,
      limit: execution.max_executions,
      show: count,
    },
  ];
  return all.filter((usage) => usage !== false);
}

function facts({ limits, changed_files: files, mode, profile, args, packages, stdin_bytes: stdin }: Execution) {
  return [
    `${count(files)} of ${plural(limits.files_count ?? 0, "file")} written`,
    `at most ${count(limits.processes ?? 0)} processes, ${count(limits.open_files ?? 0)} open files and ${count(limits.workspace_mb ?? 0)} MiB in /workspace`,
    mode && mode !== "run" && `mode ${mode}`,
    profile && profile !== "default" && `profile ${profile}`,
    stdin && `${bytes(stdin)} of input`,
    args?.length && `arguments ${visible(JSON.stringify(args))}`,
    packages?.length && `packages ${packages.join(", ")}`,
  ].filter(Boolean);
}

export function UsagePanel({ run, execution }: { run: Run; execution: Execution }) {
  const now = useNow();
  const { compiles } = useLanguages();
  return (
    <Card aria-label="Usage" className="grid gap-3 p-4">
      <dl className="grid grid-cols-[repeat(auto-fit,minmax(8rem,1fr))] gap-x-6 gap-y-4">
        {usages(run, execution, now, compiles(run.language)).map(({ name, used, limit, show, reached }) => (
          <div key={name} className="grid gap-1">
            <dt className="text-xs font-medium text-muted-foreground">{name}</dt>
            <dd className="grid gap-1.5 whitespace-nowrap tabular-nums">
              <p>
                <span className="font-semibold">{used === null ? "–" : show(used)}</span>{" "}
                <span className="text-xs text-muted-foreground">of {show(limit)}</span>
              </p>
              <Meter label={name} value={used ?? 0} max={limit} alarming={reached || (used ?? 0) >= 0.95 * limit} />
            </dd>
          </div>
        ))}
      </dl>
      <p className="max-h-32 overflow-y-auto text-xs wrap-anywhere text-muted-foreground">
        {facts(execution).join(" · ")}
      </p>
    </Card>
  );
}
