import { Shell } from "@/components/shell/shell";
import { loadMe } from "@/server/load";
import { explained } from "./explained";

export default explained(async function WorkspaceLayout({ children }: LayoutProps<"/">) {
  return <Shell me={await loadMe()}>{children}</Shell>;
});
