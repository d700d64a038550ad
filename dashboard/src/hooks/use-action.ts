import { useCallback, useState } from "react";
import { mutate } from "swr";
import { type ApiError, toApiError } from "@/lib/api-error";

/** Runs an action, tracks whether it is pending or has failed, and then refreshes the page's lists. */
export function useAction() {
  const [pending, setPending] = useState(false);
  const [error, setError] = useState<ApiError>();

  const act = useCallback(async (work: () => Promise<unknown>) => {
    setPending(true);
    setError(undefined);
    try {
      await work();
    } catch (thrown) {
      setError(toApiError(thrown));
    } finally {
      // After a refusal too, which often means that the lists are out of date.
      void mutate((key) => typeof key === "string");
      setPending(false);
    }
  }, []);

  return { act, pending, error };
}
