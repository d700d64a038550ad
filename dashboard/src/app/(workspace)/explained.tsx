import type { ReactNode } from "react";
import { ProblemPage } from "@/components/problem-page";
import { Problem } from "@/lib/problem";
import { attempt } from "@/server/load";

/** Wraps a page, so that when the database refuses it the viewer is told why. */
export function explained<Props>(render: (props: Props) => Promise<ReactNode>) {
  return async function Explained(props: Props) {
    const page = await attempt(render(props));
    return page instanceof Problem ? (
      <ProblemPage status={page.status} message={page.message} hint={page.hint} />
    ) : (
      page
    );
  };
}
