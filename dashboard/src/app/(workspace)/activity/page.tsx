import { ActivityView } from "@/components/activity/activity-view";
import { address, pick } from "@/lib/address";
import type { Activity, AuditStatus } from "@/lib/types";
import { load } from "@/server/load";
import { workspacePage } from "../workspace-page";

export const metadata = { title: "Activity" };

export default workspacePage(async function ActivityPage({ searchParams }: PageProps<"/activity">) {
  const { range = "hour" } = pick(await searchParams, ["range"]);
  const [activity, status] = await Promise.all([
    load<Activity>(address("/dashboard/activity", { range })),
    load<AuditStatus>("/v1/audit/status"),
  ]);
  return <ActivityView range={range} activity={activity} status={status} />;
});
