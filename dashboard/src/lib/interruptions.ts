import type { ApiError } from "./api-error";
import { Store } from "./store";

/** The error of each source of live updates that is failing. A banner shows while this is not empty. */
export const interruptions = new Store<ReadonlyMap<string, ApiError>>(new Map());

export function reportInterruption(source: string, error: ApiError | undefined) {
  const next = new Map(interruptions.get());
  if (error) next.set(source, error);
  else if (!next.delete(source)) return;
  interruptions.set(next);
}
