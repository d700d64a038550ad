import { KeysView } from "@/components/keys/keys-view";
import type { Key } from "@/lib/types";
import { load } from "@/server/load";
import { settings } from "@/server/settings";
import { workspacePage } from "../workspace-page";

export const metadata = { title: "Keys" };

export default workspacePage(async function KeysPage() {
  return <KeysView keys={await load<Key[]>("/v1/keys")} bridgeUrl={settings().socketUrl.replace(/^ws/, "http")} />;
});
