"use client";

import { Ago } from "@/components/time";
import { Button } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { CodeBlock } from "@/components/ui/code";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { Table, TableActions, TableCell, TableHeader, TableRow } from "@/components/ui/table";
import { useLanguages } from "@/hooks/use-languages";
import { useLive } from "@/hooks/use-live";
import { useViewer } from "@/hooks/use-viewer";
import { bytes, duration } from "@/lib/format";
import type { Loaded, Policy } from "@/lib/types";
import { EditPolicy, rulesText } from "./edit-policy";

function ViewPolicy({ policy }: { policy: Policy }) {
  return (
    <Dialog>
      <DialogTrigger asChild>
        <Button variant="outline" size="sm">
          View
        </Button>
      </DialogTrigger>
      <DialogContent title={`The policy "${policy.name}"`} description="Only an administrator can change it.">
        <CodeBlock>{rulesText(policy.rules)}</CodeBlock>
      </DialogContent>
    </Dialog>
  );
}

export function PolicyList({ policies }: { policies: Loaded<Policy[]> }) {
  const list = useLive(policies, 10_000);
  const admin = useViewer().has("runmoat_admin");
  const { titleOf } = useLanguages();
  return (
    <Panel title="Policies" tools={admin && <EditPolicy />}>
      <Table>
        <TableHeader names={["Name", "Languages", "Time", "Memory", "Isolation", "Content kept", "Set"]} actions />
        <tbody>
          {list.map((policy) => {
            const { languages, timeout_ms: timeoutMs, memory_mb: memoryMb, isolation, retention } = policy.rules;
            return (
              <TableRow key={policy.name}>
                <TableCell className="font-medium">{policy.name}</TableCell>
                <TableCell>{languages === "all" ? "All" : languages.map(titleOf).join(", ") || "None"}</TableCell>
                <TableCell>{duration(timeoutMs)}</TableCell>
                <TableCell>{bytes(memoryMb * 2 ** 20)}</TableCell>
                <TableCell>{isolation}</TableCell>
                <TableCell>{retention}</TableCell>
                <TableCell className="text-muted-foreground">
                  <Ago at={policy.set_at} />
                </TableCell>
                <TableActions>{admin ? <EditPolicy policy={policy} /> : <ViewPolicy policy={policy} />}</TableActions>
              </TableRow>
            );
          })}
        </tbody>
      </Table>
    </Panel>
  );
}
