"use client";

import { Bird } from "lucide-react";
import { Ago } from "@/components/time";
import { Badge } from "@/components/ui/badge";
import { Panel } from "@/components/ui/card";
import { Code } from "@/components/ui/code";
import { Empty } from "@/components/ui/empty";
import { Table, TableCell, TableHeader, TableRow } from "@/components/ui/table";
import { useLive } from "@/hooks/use-live";
import { plural, shortId } from "@/lib/format";
import type { CanaryResult, Loaded } from "@/lib/types";

const tones = { held: "good", inconclusive: "warn", breached: "bad" } as const;

/** What "runmoat canary" records for one probe. The database accepts any JSON, so each member may be missing. */
type Finding = { outcome?: string; detail?: string } | null;

function Findings({ findings }: Pick<CanaryResult, "findings">) {
  const all = Object.entries(findings as Record<string, Finding>);
  const held = all.filter(([, finding]) => finding?.outcome === "held").map(([probe]) => probe);
  return (
    <>
      {all
        .filter(([probe]) => !held.includes(probe))
        .map(([probe, finding]) => (
          <p key={probe}>
            <span className="font-medium">{probe}</span>: {String(finding?.detail ?? finding?.outcome)}
          </p>
        ))}
      {held.length > 0 && (
        <p className="text-muted-foreground">
          {plural(held.length, "probe")} held: {held.join(", ")}
        </p>
      )}
    </>
  );
}

export function CanaryResults({ results }: { results: Loaded<CanaryResult[]> }) {
  const list = useLive(results, 5000);
  return (
    <Panel title="Canary">
      {list.length === 0 ? (
        <Empty icon={Bird} title="The canary has not run">
          <p>
            <Code>runmoat canary</Code> tries each worker&apos;s confinement, and takes one that fails out of service.
          </p>
        </Empty>
      ) : (
        <Table>
          <TableHeader names={["Outcome", "Worker", "Findings", "Checked"]} />
          <tbody>
            {list.map((result) => (
              <TableRow key={result.worker_id + result.checked_at}>
                <TableCell>
                  <Badge tone={tones[result.outcome]} className="capitalize">
                    {result.outcome}
                  </Badge>
                </TableCell>
                <TableCell className="whitespace-normal md:whitespace-nowrap">
                  {result.host}{" "}
                  <span className="font-mono text-xs text-muted-foreground">{shortId(result.worker_id)}</span>
                </TableCell>
                <TableCell className="w-full min-w-40 py-2 wrap-anywhere whitespace-normal">
                  <Findings findings={result.findings} />
                </TableCell>
                <TableCell className="text-muted-foreground">
                  <Ago at={result.checked_at} />
                </TableCell>
              </TableRow>
            ))}
          </tbody>
        </Table>
      )}
    </Panel>
  );
}
