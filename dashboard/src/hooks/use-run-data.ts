import useSWR from "swr";
import { get } from "@/lib/client";
import type { ApiError } from "@/lib/api-error";

/** Fetches one of a run's routes, and again whenever `version` changes. The old data stays while the new loads. */
export function useRunData<Data>(path: string, version: string) {
  return useSWR<Data, ApiError, [string, string]>([path, version], ([route]) => get<Data>(route), {
    keepPreviousData: true,
    revalidateOnFocus: false,
    errorRetryInterval: 1000,
  });
}
