"use client";

import { toast } from "sonner";
import { ActionDialog } from "@/components/action-dialog";
import { Button } from "@/components/ui/button";
import { CodeBlock } from "@/components/ui/code";
import { useViewer } from "@/hooks/use-viewer";
import { send } from "@/lib/client";
import { plural } from "@/lib/format";
import { labelsJson } from "@/lib/labels";
import { type RunFilters, isIdSearch } from "@/lib/run-filters";

export function CancelMatching({ filters }: { filters: RunFilters }) {
  const viewer = useViewer();
  const { q: labels, status, language, kind, principal } = filters;
  const applied = Object.entries({ labels, status, language, kind }).filter(([, value]) => value);

  // The route knows neither filter, and would cancel more than the page shows.
  if (isIdSearch(filters) || (principal && principal !== viewer.name && principal !== viewer.id)) return null;

  async function cancel() {
    const members = applied.map(([name, value = ""]) => {
      return `"${name}": ${name === "labels" ? labelsJson(value) : JSON.stringify(value)}`;
    });
    const { cancelled } = await send<{ cancelled: number }>("POST", "/v1/cancel", `{${members.join()}}`);
    toast(cancelled ? `Cancelled ${plural(cancelled, "run")}.` : "None of your unfinished runs matches.");
  }

  return (
    <ActionDialog
      trigger={<Button variant="outline">Cancel all that match</Button>}
      title={applied.length ? "Cancel all that match?" : "Cancel all of your runs?"}
      description={`This stops every unfinished run of yours${applied.length ? " that matches" : ""}, on any page.`}
      verb="Cancel them"
      destructive
      action={cancel}
    >
      {applied.length > 0 && <CodeBlock>{applied.map((filter) => filter.join(": ")).join("\n")}</CodeBlock>}
    </ActionDialog>
  );
}
