import { KeysView } from "@/components/keys/keys-view";
import type { Key } from "@/lib/types";
import { load } from "@/server/load";
import { settings } from "@/server/settings";
import { explained } from "../explained";

export const metadata = { title: "Keys" };

export default explained(async function KeysPage() {
  return <KeysView keys={await load<Key[]>("/v1/keys")} bridgeUrl={settings().socketUrl.replace(/^ws/, "http")} />;
});
