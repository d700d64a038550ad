import { Download, ShieldCheck } from "lucide-react";
import useSWR from "swr";
import { EventRow } from "@/components/audit/event-row";
import { Moment } from "@/components/time";
import { ErrorMessage } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { Code } from "@/components/ui/code";
import { useRunData } from "@/hooks/use-run-data";
import { useApiLink } from "@/hooks/use-viewer";
import { get } from "@/lib/client";
import { shortId } from "@/lib/format";
import type { AuditEvent, Run } from "@/lib/types";

const RECEIPT_RETRY_MS = 1500;

export function EvidencePanel({ run, version }: { run: Run; version: string }) {
  const { data: events = [], error } = useRunData<AuditEvent[]>(`/v1/runs/${run.id}/events`, version);
  const link = useApiLink();
  const path = `/v1/runs/${run.id}/receipt`;
  // The route refuses until a notary has sealed the run.
  const { data: receipt } = useSWR<object>(run.finished_at && path, get, {
    revalidateOnFocus: false,
    onErrorRetry: (_error, _key, _config, retry, options) =>
      void setTimeout(() => void retry(options), RECEIPT_RETRY_MS),
  });

  const tools = receipt ? (
    <>
      <Badge tone="good">
        <ShieldCheck />
        Sealed
      </Badge>
      <Button asChild variant="outline" size="sm">
        <a href={link(path)} download={`${shortId(run.id)}-receipt.json`}>
          <Download />
          Receipt
        </a>
      </Button>
    </>
  ) : (
    <span className="pr-2 text-xs text-muted-foreground">
      {run.finished_at ? "Waiting for a notary to seal it" : "A receipt follows the end"}
    </span>
  );

  return (
    <Panel title="Audit events" tools={tools}>
      <ErrorMessage error={error} className="m-4" />
      <div className="max-h-[32rem] divide-y overflow-y-auto">
        {events.map((event) => (
          <EventRow key={event.number} event={event}>
            <span className="ml-auto text-xs text-muted-foreground tabular-nums">
              <Moment at={event.at} />
            </span>
          </EventRow>
        ))}
      </div>
      {receipt && (
        <p className="border-t px-4 py-3 text-xs/5 text-muted-foreground">
          With the notary&apos;s public key, anyone can check the receipt offline: <Code>runmoat audit check FILE</Code>
        </p>
      )}
    </Panel>
  );
}
