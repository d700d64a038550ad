import { Shell } from "@/components/shell/shell";
import { ApiError } from "@/lib/api-error";
import { attempt, loadMe } from "@/server/load";
import { explain } from "./explained";

export default async function WorkspaceLayout({ children }: LayoutProps<"/">) {
  const me = await attempt(loadMe());
  return me instanceof ApiError ? explain(me) : <Shell me={me}>{children}</Shell>;
}
