import { Pencil, RotateCw, Square } from "lucide-react";
import Link from "next/link";
import { useRouter } from "next/navigation";
import { ActionButton } from "@/components/action-button";
import { CopyButton } from "@/components/copy-button";
import { Labels } from "@/components/labels";
import { VerdictBadge } from "@/components/run/verdict-badge";
import { StatusIcon } from "@/components/status";
import { Ago, Elapsed } from "@/components/time";
import { Badge, tones } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { useLanguages } from "@/hooks/use-languages";
import { useViewer } from "@/hooks/use-viewer";
import { send } from "@/lib/client";
import { cn } from "@/lib/cn";
import { duration, sentence, shortId, visible } from "@/lib/format";
import { statuses } from "@/lib/statuses";
import type { Run } from "@/lib/types";

function Actions({ run }: { run: Run }) {
  const router = useRouter();
  const viewer = useViewer();
  if (!viewer.has("runmoat_user")) return null;

  async function again() {
    router.push(`/runs/${(await send<Run>("POST", `/v1/runs/${run.id}/replay?output=none`)).id}`);
  }

  const kept = !run.erased && run.status !== "refused";
  // "Run again" must not take the place of "Cancel", or a click that comes just after the end would start a new run.
  return (
    <div className="flex gap-2">
      {kept && run.finished_at && (run.kind === "program" || run.wall_ms !== null) && (
        <ActionButton action={again}>
          <RotateCw />
          {run.kind === "program" ? "Run again" : "Run its program again"}
        </ActionButton>
      )}
      {kept && (
        <Button asChild variant="outline">
          <Link href={`/new?from=${run.id}`} prefetch={false}>
            <Pencil />
            Edit a copy
          </Link>
        </Button>
      )}
      {!run.finished_at && run.principal_id === viewer.id && (
        <ActionButton variant="destructive" action={() => send("POST", `/v1/runs/${run.id}/cancel`)}>
          <Square />
          Cancel
        </ActionButton>
      )}
    </div>
  );
}

export function RunHeader({ run }: { run: Run }) {
  const { titleOf } = useLanguages();
  const { label, meaning } = statuses[run.status];
  // A running run has a reason code only while something delays it, such as a worker that has stopped answering.
  const heldUp = run.status === "running" && run.reason_code !== null;
  const tone = heldUp ? "warn" : statuses[run.status].tone;
  return (
    <header className="grid grid-cols-1 gap-2">
      <div className="flex flex-wrap items-start gap-3">
        <span className={cn("grid size-11 shrink-0 place-items-center rounded-lg", tones[tone])}>
          <StatusIcon status={run.status} className="size-5.5" />
        </span>
        <div role="status" className="min-w-0 flex-1 basis-56">
          <div className="flex items-center gap-2">
            <h1 className="text-xl/6 font-semibold tracking-tight">{label}</h1>
            <VerdictBadge run={run} />
            {run.erased && <Badge>Erased</Badge>}
          </div>
          <p className={cn("wrap-anywhere", heldUp ? "font-medium text-warn" : "text-muted-foreground")}>
            {sentence(run.reason ?? meaning)}
          </p>
        </div>
        <Actions run={run} />
      </div>
      <div className="flex flex-wrap items-center gap-x-4 gap-y-1 text-xs text-muted-foreground">
        <span className="-mr-2 flex items-center font-mono" title={run.id}>
          {shortId(run.id)}
          <CopyButton text={run.id} label="Copy the run's id" />
        </span>
        <span>
          {run.language && titleOf(run.language)} {run.kind === "delegated" ? "delegated run" : run.kind}
        </span>
        <span className="wrap-anywhere">
          by {visible(run.principal)}, <Ago at={run.queued_at} />
        </span>
        {run.started_at && <span>waited {duration(Date.parse(run.started_at) - Date.parse(run.queued_at))}</span>}
        {run.status === "running" && run.started_at && (
          <span>
            running for <Elapsed since={run.started_at} />
          </span>
        )}
        {run.exit_code !== null && <span>exit code {run.exit_code}</span>}
        {run.signal !== null && <span>signal {run.signal}</span>}
        <span className="flex min-w-0 flex-wrap gap-1">
          <Labels labels={run.labels} />
        </span>
      </div>
    </header>
  );
}
