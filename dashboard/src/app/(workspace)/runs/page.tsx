import { Plus } from "lucide-react";
import Link from "next/link";
import { PageTitle } from "@/components/page-title";
import { CancelMatching } from "@/components/runs/cancel-matching";
import { FilterBar } from "@/components/runs/filter-bar";
import { RunList } from "@/components/runs/run-list";
import { ErrorMessage } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { pick } from "@/lib/address";
import { ApiError } from "@/lib/api-error";
import { FILTERS, type RunFilters, listPath } from "@/lib/run-filters";
import type { Language, RunPage } from "@/lib/types";
import { catchApiError, load, loadMe } from "@/server/load";
import { workspacePage } from "../workspace-page";

export const metadata = { title: "Runs" };

// This is async so that an error thrown by listPath becomes a rejection, which catchApiError can catch.
const loadRuns = async (filters: RunFilters) => await load<RunPage>(listPath(filters));

export default workspacePage(async function RunsPage({ searchParams }: PageProps<"/runs">) {
  const filters = pick(await searchParams, [...FILTERS, "before"]);
  const [me, languages, page] = await Promise.all([
    loadMe(),
    load<Language[]>("/v1/languages"),
    catchApiError(loadRuns(filters)),
  ]);
  return (
    <>
      <PageTitle title="Runs">
        {me.roles.includes("runmoat_user") && (
          <>
            <CancelMatching />
            <Button asChild>
              <Link href="/new">
                <Plus />
                New run
              </Link>
            </Button>
          </>
        )}
      </PageTitle>
      <FilterBar filters={filters} languages={languages.data} />
      {page instanceof ApiError ? <ErrorMessage error={page} /> : <RunList page={page} filters={filters} />}
    </>
  );
});
