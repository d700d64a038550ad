import { Shell } from "@/components/shell/shell";
import { Problem } from "@/lib/problem";
import { attempt, loadMe } from "@/server/load";
import { explain } from "./explained";

export default async function WorkspaceLayout({ children }: LayoutProps<"/">) {
  const me = await attempt(loadMe());
  return me instanceof Problem ? explain(me) : <Shell me={me}>{children}</Shell>;
}
