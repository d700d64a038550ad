import { useSyncExternalStore } from "react";
import type { Store } from "@/lib/store";

export function useStore<Value>(store: Store<Value>) {
  return useSyncExternalStore(store.subscribe, store.get, () => store.initial);
}
