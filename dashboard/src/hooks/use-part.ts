import useSWR from "swr";
import { get } from "@/lib/client";
import type { ApiError } from "@/lib/api-error";

/** A part of a run, read again whenever version changes. Until then, the last one stays. A null path reads nothing. */
export function usePart<Data>(path: string | null, version: string) {
  return useSWR<Data, ApiError, [string, string] | null>(path ? [path, version] : null, ([route]) => get<Data>(route), {
    keepPreviousData: true,
    revalidateOnFocus: false,
    errorRetryInterval: 1000,
  });
}
