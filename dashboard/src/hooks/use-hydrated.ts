import { useSyncExternalStore } from "react";

const never = () => () => undefined;

/** False on the server, and while the browser takes over what the server made. */
export function useHydrated() {
  return useSyncExternalStore(
    never,
    () => true,
    () => false,
  );
}
