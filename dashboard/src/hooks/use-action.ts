import { useCallback, useState } from "react";
import { mutate } from "swr";
import { type Problem, toProblem } from "@/lib/problem";

/** Runs something that the viewer asked for, and then has the page's lists read again. */
export function useAction() {
  const [pending, setPending] = useState(false);
  const [problem, setProblem] = useState<Problem>();

  const act = useCallback(async (work: () => Promise<unknown>) => {
    setPending(true);
    setProblem(undefined);
    try {
      await work();
    } catch (error) {
      setProblem(toProblem(error));
    } finally {
      // After a refusal too, which often means that the lists are out of date.
      void mutate((key) => typeof key === "string");
      setPending(false);
    }
  }, []);

  return { act, pending, problem };
}
