import { redirect } from "next/navigation";
import { loadMe } from "@/server/load";
import { workspacePage } from "./workspace-page";

export default workspacePage(async function Home() {
  const { roles } = await loadMe();
  redirect(roles.includes("runmoat_user") || roles.includes("runmoat_auditor") ? "/runs" : "/activity");
});
