import { useSyncExternalStore } from "react";

const never = () => () => undefined;

/** False on the server, and during hydration. */
export function useHydrated() {
  return useSyncExternalStore(
    never,
    () => true,
    () => false,
  );
}
