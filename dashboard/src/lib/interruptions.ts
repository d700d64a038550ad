import type { Problem } from "./problem";
import { Store } from "./store";

/** Why each source of live data is not delivering. The warning above every page shows while there is any. */
export const interruptions = new Store<ReadonlyMap<string, Problem>>(new Map());

export function reportInterruption(source: string, problem: Problem | undefined) {
  const next = new Map(interruptions.get());
  if (problem) next.set(source, problem);
  else if (!next.delete(source)) return;
  interruptions.set(next);
}
