import { useEffect } from "react";
import useSWR from "swr";
import { get } from "@/lib/client";
import { reportInterruption } from "@/lib/interruptions";
import type { ApiError } from "@/lib/api-error";
import type { Loaded } from "@/lib/types";

/** Polls a route while the page is visible, starting from the server's data. A failure shows the warning banner. */
export function useLive<Data>({ path, data: first }: Loaded<Data>, everyMs = 2000) {
  const { data, error } = useSWR<Data, ApiError>(path, get, {
    fallbackData: first,
    refreshInterval: everyMs,
    dedupingInterval: 0,
    onErrorRetry: (_error, _key, _config, retry, options) => void setTimeout(() => void retry(options), everyMs),
  });
  useEffect(() => {
    reportInterruption(path, error);
    return () => reportInterruption(path, undefined);
  }, [path, error]);
  return data ?? first;
}
