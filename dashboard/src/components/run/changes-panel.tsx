import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { ErrorMessage } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { useRunData } from "@/hooks/use-run-data";
import { cn } from "@/lib/cn";
import { bytes, count, visible } from "@/lib/format";
import type { Change, Run } from "@/lib/types";
import { ChangeContent } from "./change-content";
import { DownloadFile } from "./download-file";

const OPEN_AT_FIRST = 6;
const LISTED_AT_ONCE = 100;

const tones = { added: "good", modified: "busy", deleted: "bad", refused: "warn" } as const;

function ChangedFile({
  run,
  execution,
  change,
  startOpen,
}: {
  run: string;
  execution: number;
  change: Change;
  startOpen: boolean;
}) {
  const [open, setOpen] = useState(startOpen);
  const modeChanged = change.size !== null && change.executable !== (change.was_executable ?? false);
  return (
    <li>
      <div className="flex h-10 items-center gap-2 px-2">
        <button
          aria-expanded={open}
          onClick={() => setOpen(!open)}
          className="flex h-8 min-w-0 flex-1 items-center gap-2 rounded-md px-1"
        >
          <ChevronRight className={cn("size-4 shrink-0 text-muted-foreground", open && "rotate-90")} />
          <span className="truncate font-mono text-xs">{visible(change.path)}</span>
          <Badge tone={tones[change.change]}>{change.change}</Badge>
          {modeChanged && <Badge>{change.executable ? "executable" : "not executable"}</Badge>}
        </button>
        {change.size !== null && (
          <>
            <span className="text-xs whitespace-nowrap text-muted-foreground">{bytes(change.size)}</span>
            <DownloadFile run={run} path={change.path} side="after" />
          </>
        )}
      </div>
      {open && (
        <div className="border-t">
          <ChangeContent run={run} execution={execution} change={change} />
        </div>
      )}
    </li>
  );
}

export function ChangesPanel({ run, execution, version }: { run: Run; execution: number; version: string }) {
  const { data: changes = [], error } = useRunData<Change[]>(`/v1/runs/${run.id}/changes?content=false`, version);
  const [listed, setListed] = useState(LISTED_AT_ONCE);
  if (changes.length === 0) return <ErrorMessage error={error} />;
  return (
    <Panel title="Changed files">
      <ul className="divide-y">
        {changes.slice(0, listed).map((change, index) => (
          <ChangedFile
            key={`${execution} ${change.path}`}
            run={run.id}
            execution={execution}
            change={change}
            startOpen={index < OPEN_AT_FIRST}
          />
        ))}
      </ul>
      {changes.length > listed && (
        <Button variant="ghost" className="rounded-none border-t" onClick={() => setListed(listed + LISTED_AT_ONCE)}>
          Show more of the {count(changes.length)}
        </Button>
      )}
    </Panel>
  );
}
