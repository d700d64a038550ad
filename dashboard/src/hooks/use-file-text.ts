import useSWRImmutable from "swr/immutable";
import { getText } from "@/lib/client";
import { SHOWN_BYTES, type Side, filePath } from "@/lib/files";
import type { ApiError } from "@/lib/api-error";

/** A file of one execution, which never changes. The data is null if it is not text. With no path, nothing is read. */
export function useFileText(run: string, execution: number | undefined, path: string | undefined, side: Side) {
  return useSWRImmutable<string | null, ApiError, [string, number] | null>(
    path && execution ? [filePath(run, path, side, SHOWN_BYTES), execution] : null,
    ([route]) => getText(route),
    {
      shouldRetryOnError: (error) => error.status === 0 || error.status >= 500,
    },
  );
}
