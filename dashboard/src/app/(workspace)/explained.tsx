import type { ReactNode } from "react";
import { ErrorPage } from "@/components/error-page";
import { DrawnFor } from "@/components/shell/drawn-for";
import { ApiError } from "@/lib/api-error";
import { attempt, loadMe } from "@/server/load";

export function explain({ status, message, hint }: ApiError) {
  return <ErrorPage status={status} message={message} hint={hint} />;
}

/** Wraps a page, so that it is shown only to the principal that it was made for, and a refusal is explained. */
export function explained<Props>(render: (props: Props) => Promise<ReactNode>) {
  return async function Explained(props: Props) {
    const [me, page] = await Promise.all([attempt(loadMe()), attempt(render(props))]);
    if (me instanceof ApiError) return explain(me);
    return <DrawnFor principal={me.principal.id}>{page instanceof ApiError ? explain(page) : page}</DrawnFor>;
  };
}
