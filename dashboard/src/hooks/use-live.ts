import { useEffect } from "react";
import useSWR from "swr";
import { get } from "@/lib/client";
import { reportInterruption } from "@/lib/interruptions";
import type { ApiError } from "@/lib/api-error";
import type { Loaded } from "@/lib/types";

/** Keeps what the server loaded up to date while the page is in view, and says so when it cannot. */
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
