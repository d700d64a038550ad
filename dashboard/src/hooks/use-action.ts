import { useCallback, useState } from "react";
import { mutate } from "swr";
import { type ApiError, toApiError } from "@/lib/api-error";

/** Runs something that the viewer asked for, and then has the page's lists read again. */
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
