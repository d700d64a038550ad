import { Check, X } from "lucide-react";
import { useState } from "react";
import { ActionButton } from "@/components/action-button";
import { Input } from "@/components/ui/input";
import { send } from "@/lib/client";

/** The answer names its step, so that it cannot count for a later program than the one on the page. */
export function Approval({ run, step }: { run: string; step: number }) {
  const [note, setNote] = useState("");
  const answer = (verb: string) => () => send("POST", `/v1/runs/${run}/${verb}`, { note: note || null, step });
  return (
    <div role="group" aria-label="Approval" className="grid gap-2 border-t bg-warn/10 p-4">
      <p className="font-medium">May the agent run this program?</p>
      <div className="flex flex-wrap gap-2">
        <Input
          aria-label="Note"
          placeholder="A note, if you like"
          className="w-auto flex-1 basis-48"
          value={note}
          onChange={(event) => setNote(event.target.value)}
        />
        <ActionButton variant="destructive" action={answer("reject")}>
          <X />
          Reject
        </ActionButton>
        <ActionButton action={answer("approve")}>
          <Check />
          Approve
        </ActionButton>
      </div>
    </div>
  );
}
