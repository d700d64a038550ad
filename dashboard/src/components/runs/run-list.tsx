"use client";

import { Inbox, SearchX } from "lucide-react";
import Link from "next/link";
import { Pager } from "@/components/pager";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Code } from "@/components/ui/code";
import { Empty } from "@/components/ui/empty";
import { useLive } from "@/hooks/use-live";
import { address } from "@/lib/address";
import type { RunFilters } from "@/lib/run-filters";
import type { Loaded, RunPage } from "@/lib/types";
import { RunTable } from "./run-table";

function NoRuns({ filters, more }: { filters: RunFilters; more: boolean }) {
  if (more) {
    return (
      <Empty icon={SearchX} title="No match so far">
        A page looks through 50,000 runs, and there are older ones.
      </Empty>
    );
  }
  if (Object.keys(filters).length > 0) return <Empty icon={SearchX} title="No run matches" />;
  return (
    <Empty icon={Inbox} title="No runs yet">
      <p>
        Runs appear here as they are submitted: from this dashboard, with <Code>runmoat run FILE</Code>, in SQL or over
        HTTP.
      </p>
      <Button asChild>
        <Link href="/new">Run a program</Link>
      </Button>
    </Empty>
  );
}

export function RunList({ page, filters }: { page: Loaded<RunPage>; filters: RunFilters }) {
  const { runs, next_before: next } = useLive(page, 1500);
  return (
    <>
      <Card aria-label="Runs">
        {runs.length ? <RunTable runs={runs} /> : <NoRuns filters={filters} more={!!next} />}
      </Card>
      <Pager
        previous={{ name: "Newest", href: filters.before && address("/runs", { ...filters, before: null }) }}
        next={{ name: "Older", href: next && address("/runs", { ...filters, before: next }) }}
      />
    </>
  );
}
