import { address } from "./address";
import { labelsJson } from "./labels";

export const FILTERS = ["q", "status", "language", "kind", "principal"] as const;

/** The runs page's query. q holds labels, or the start of an id. */
export type RunFilters = Partial<Record<(typeof FILTERS)[number] | "before", string>>;

export const isIdSearch = ({ q }: RunFilters) => /^[-0-9a-f]{1,36}$/i.test(q ?? "");

/** The route that finds which of the matching runs the viewer can cancel. Throws an ApiError if q cannot be read. */
export function unfinishedPath(filters: RunFilters) {
  const { q, ...rest } = filters;
  const search = isIdSearch(filters) ? { id_prefix: q } : { labels: q && labelsJson(q) };
  return address("/dashboard/unfinished", { ...rest, ...search });
}

/** The route that lists the matching runs. Throws an ApiError if q cannot be read. */
export function listPath(filters: RunFilters) {
  const { q, ...rest } = filters;
  return address("/v1/runs", isIdSearch(filters) ? { id_prefix: q } : { ...rest, labels: q && labelsJson(q) });
}
