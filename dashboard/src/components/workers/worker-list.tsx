"use client";

import { ServerOff } from "lucide-react";
import { ActionDialog, change } from "@/components/action-dialog";
import { Facts } from "@/components/facts";
import { Meter } from "@/components/meter";
import { Ago } from "@/components/time";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Code } from "@/components/ui/code";
import { Empty } from "@/components/ui/empty";
import { Table, TableActions, TableCell, TableHeader, TableRow } from "@/components/ui/table";
import { useLanguages } from "@/hooks/use-languages";
import { useLive } from "@/hooks/use-live";
import { useViewer } from "@/hooks/use-viewer";
import { count, shortId } from "@/lib/format";
import type { Loaded, Worker } from "@/lib/types";

const tones = { running: "good", draining: "warn", quarantined: "bad", lost: "bad", stopped: "quiet" } as const;

function Share({ label, value, max, unit }: { label: string; value: number; max: number; unit: string }) {
  return (
    <div className="grid min-w-32 gap-1 pr-4 text-xs tabular-nums">
      {count(value)} of {count(max)} {unit}
      <Meter label={label} value={value} max={max} />
    </div>
  );
}

function Row({ worker }: { worker: Worker }) {
  const viewer = useViewer();
  const { titleOf } = useLanguages();
  const { pool_hits: hits = 0, pool_misses: misses = 0 } = worker.counters;
  return (
    <TableRow className="h-14">
      <TableCell>
        <Badge tone={tones[worker.status]} className="capitalize">
          {worker.status}
        </Badge>
      </TableCell>
      <TableCell>
        <p className="max-w-56 truncate font-medium">{worker.host}</p>
        <p className="font-mono text-xs text-muted-foreground" title={worker.id}>
          {shortId(worker.id)} · {worker.version}
        </p>
      </TableCell>
      <TableCell>
        <p>
          {worker.engine}{" "}
          <span className="font-mono text-xs text-muted-foreground" title={worker.image}>
            {worker.image.replace("sha256:", "").slice(0, 12)}
          </span>
        </p>
        <p className="text-xs text-muted-foreground">{worker.languages.map(titleOf).join(", ")}</p>
      </TableCell>
      <TableCell>
        <Share label="Slots" value={worker.executions} max={worker.slots} unit="in use" />
      </TableCell>
      <TableCell>
        <Share label="Warm pool" value={hits} max={hits + misses} unit="started warm" />
      </TableCell>
      <TableCell className="text-muted-foreground">
        <Ago at={worker.started_at} />
      </TableCell>
      <TableActions>
        {worker.status === "running" && viewer.has("runmoat_admin") && (
          <ActionDialog
            trigger={
              <Button variant="outline" size="sm">
                Drain
              </Button>
            }
            title={`Drain the worker on ${worker.host}?`}
            description="It finishes what it holds, takes nothing more, and exits."
            verb="Drain"
            destructive
            action={() => change(`/v1/workers/${worker.id}/drain`)}
          >
            <Facts facts={{ Id: worker.id, Engine: worker.engine }} />
          </ActionDialog>
        )}
      </TableActions>
    </TableRow>
  );
}

export function WorkerList({ workers }: { workers: Loaded<Worker[]> }) {
  // Sorted here, because the route's order changes with every heartbeat.
  const rank = (worker: Worker) => Number(worker.status === "stopped" || worker.status === "lost");
  const list = useLive(workers).toSorted(
    (a, b) => rank(a) - rank(b) || Date.parse(b.started_at) - Date.parse(a.started_at),
  );
  return (
    <Card aria-label="Workers">
      {!list.some(({ status }) => status === "running") && (
        <Empty icon={ServerOff} title="No worker is taking runs">
          <p>
            Start one with <Code>make up</Code> or <Code>runmoat worker</Code>.
          </p>
        </Empty>
      )}
      {list.length > 0 && (
        <Table>
          <TableHeader names={["Status", "Worker", "Engine and image", "Slots", "Warm pool", "Started"]} actions />
          <tbody>
            {list.map((worker) => (
              <Row key={worker.id} worker={worker} />
            ))}
          </tbody>
        </Table>
      )}
    </Card>
  );
}
