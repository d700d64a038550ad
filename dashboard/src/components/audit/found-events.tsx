import { SearchX } from "lucide-react";
import Link from "next/link";
import { Pager } from "@/components/pager";
import { Moment } from "@/components/time";
import { Badge } from "@/components/ui/badge";
import { Panel } from "@/components/ui/card";
import { Empty } from "@/components/ui/empty";
import { address } from "@/lib/address";
import { shortId, visible } from "@/lib/format";
import type { FoundEvent, Principal } from "@/lib/types";
import { EventRow } from "./event-row";
import { type AuditFilters, PAGE_EVENTS } from "./filters";

interface Props {
  events: FoundEvent[];
  filters: AuditFilters;
  sealed: number;
  principals: Principal[];
}

export function FoundEvents({ events, filters, sealed, principals }: Props) {
  const names = new Map(principals.map(({ id, name }) => [`principal:${id}`, visible(name)]));
  const browsing = Object.keys(filters).length === 0;
  const first = Number(events[0]?.cursor ?? 0);
  const last = events.length === PAGE_EVENTS ? events.at(-1)?.cursor : null;
  const earlier = browsing && first > 0 ? address("/audit", { after: Math.max(-1, first - PAGE_EVENTS - 1) }) : null;
  const later = last && Number(last) < sealed - 1 ? address("/audit", { ...filters, after: last }) : null;
  return (
    <>
      <Panel
        title="Events"
        tools={<span className="pr-2 text-xs text-muted-foreground">{browsing ? "newest" : "oldest"} first</span>}
      >
        {events.length === 0 && (
          <Empty icon={SearchX} title={browsing ? "No sealed event to show" : "No event matches"} />
        )}
        <div className="divide-y">
          {(browsing ? events.toReversed() : events).map((event) => (
            <EventRow key={`${event.chain_id} ${event.number}`} event={event}>
              <span className="w-16 font-mono text-xs">
                {event.run_id && (
                  <Link href={`/runs/${event.run_id}`} prefetch={false} className="text-primary hover:underline">
                    {shortId(event.run_id)}
                  </Link>
                )}
              </span>
              <span className="min-w-0 flex-1 truncate font-mono text-xs text-muted-foreground max-md:hidden">
                {names.get(event.actor) ?? event.actor}
              </span>
              {event.cursor === null && <Badge>not yet sealed</Badge>}
              <span className="text-xs text-muted-foreground tabular-nums max-md:pl-6">
                <Moment at={event.at} />
              </span>
            </EventRow>
          ))}
        </div>
      </Panel>
      <Pager previous={{ name: "Earlier", href: earlier }} next={{ name: "Later", href: later }} />
    </>
  );
}
