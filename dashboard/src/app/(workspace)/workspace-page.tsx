import type { ReactNode } from "react";
import { ErrorPage } from "@/components/error-page";
import { AccountGuard } from "@/components/shell/account-guard";
import { ApiError } from "@/lib/api-error";
import { catchApiError, loadMe } from "@/server/load";

export function renderError({ status, message, hint }: ApiError) {
  return <ErrorPage status={status} message={message} hint={hint} />;
}

/** Wraps a page. It is shown only to the principal that it was rendered for, and an ApiError becomes an error page. */
export function workspacePage<Props>(render: (props: Props) => Promise<ReactNode>) {
  return async function WorkspacePage(props: Props) {
    const [me, page] = await Promise.all([catchApiError(loadMe()), catchApiError(render(props))]);
    if (me instanceof ApiError) return renderError(me);
    return (
      <AccountGuard principal={me.principal.id}>{page instanceof ApiError ? renderError(page) : page}</AccountGuard>
    );
  };
}
