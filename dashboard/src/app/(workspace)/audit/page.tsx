import { AuditSearch } from "@/components/audit/audit-search";
import { AUDIT_FILTERS, PAGE_EVENTS } from "@/components/audit/filters";
import { FoundEvents } from "@/components/audit/found-events";
import { LogStatus } from "@/components/audit/log-status";
import { PageTitle } from "@/components/page-title";
import { ErrorMessage } from "@/components/ui/alert";
import { address, pick } from "@/lib/address";
import { ApiError } from "@/lib/api-error";
import type { AuditStatus, FoundEvent, Principal } from "@/lib/types";
import { catchApiError, load } from "@/server/load";
import { workspacePage } from "../workspace-page";

export const metadata = { title: "Audit" };

export default workspacePage(async function AuditPage({ searchParams }: PageProps<"/audit">) {
  const query = await searchParams;
  const filters = pick(query, AUDIT_FILTERS);
  const [status, principals] = await Promise.all([
    load<AuditStatus>("/v1/audit/status"),
    load<Principal[]>("/v1/principals"),
  ]);
  // The log is read forwards. With nothing to search for, begin one page from its end.
  const browsing = Object.keys(filters).length === 0;
  const { after = browsing ? String(Math.max(-1, status.data.sealed - PAGE_EVENTS - 1)) : undefined } = pick(query, [
    "after",
  ]);
  const events = await catchApiError(
    load<FoundEvent[]>(address("/v1/audit/events", { ...filters, after, limit: PAGE_EVENTS })),
  );
  return (
    <>
      <PageTitle title="Audit" />
      <LogStatus status={status} />
      <AuditSearch key={JSON.stringify(filters)} filters={filters} />
      {events instanceof ApiError ? (
        <ErrorMessage error={events} />
      ) : (
        <FoundEvents events={events.data} filters={filters} sealed={status.data.sealed} principals={principals.data} />
      )}
    </>
  );
});
