import type { ApiError } from "./api-error";
import { Store } from "./store";

/** Why each source of live data is not delivering. The warning above every page shows while there is any. */
export const interruptions = new Store<ReadonlyMap<string, ApiError>>(new Map());

export function reportInterruption(source: string, error: ApiError | undefined) {
  const next = new Map(interruptions.get());
  if (error) next.set(source, error);
  else if (!next.delete(source)) return;
  interruptions.set(next);
}
