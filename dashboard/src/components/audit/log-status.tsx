"use client";

import { CopyButton } from "@/components/copy-button";
import { Stat } from "@/components/stat";
import { Ago } from "@/components/time";
import { Alert } from "@/components/ui/alert";
import { Card } from "@/components/ui/card";
import { useLive } from "@/hooks/use-live";
import { count, plural, sentence } from "@/lib/format";
import type { AuditStatus, Loaded } from "@/lib/types";

export function LogStatus({ status }: { status: Loaded<AuditStatus> }) {
  const log = useLive(status, 3000);
  return (
    <>
      {log.problem && <Alert tone="warn">{sentence(log.problem)}</Alert>}
      <div className="grid grid-cols-2 gap-4 lg:grid-cols-4">
        <Stat name="Last anchor" value={log.anchored_at ? <Ago at={log.anchored_at} /> : "None yet"}>
          covers {plural(log.anchored ?? 0, "event")}
        </Stat>
        <Stat name="Sealed" value={count(log.sealed)}>
          {count(log.unsealed)} waiting to be sealed
        </Stat>
        <Card className="col-span-2 grid content-start gap-1 p-4">
          <h2 className="text-xs font-medium text-muted-foreground">
            The notary&apos;s key in epoch {log.epoch}, as the database has it
          </h2>
          <p className="flex items-start gap-2 font-mono text-xs/5 break-all">
            {log.public_key ?? "No notary has signed anything."}
            {log.public_key && <CopyButton text={log.public_key} label="Copy the key" />}
          </p>
        </Card>
      </div>
    </>
  );
}
