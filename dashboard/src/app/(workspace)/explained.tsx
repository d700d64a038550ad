import type { ReactNode } from "react";
import { ProblemPage } from "@/components/problem-page";
import { DrawnFor } from "@/components/shell/drawn-for";
import { Problem } from "@/lib/problem";
import { attempt, loadMe } from "@/server/load";

export function explain({ status, message, hint }: Problem) {
  return <ProblemPage status={status} message={message} hint={hint} />;
}

/** Wraps a page, so that it is shown only to the principal that it was made for, and a refusal is explained. */
export function explained<Props>(render: (props: Props) => Promise<ReactNode>) {
  return async function Explained(props: Props) {
    const [me, page] = await Promise.all([attempt(loadMe()), attempt(render(props))]);
    if (me instanceof Problem) return explain(me);
    return <DrawnFor principal={me.principal.id}>{page instanceof Problem ? explain(page) : page}</DrawnFor>;
  };
}
