import { Check, X } from "lucide-react";
import { useState } from "react";
import useSWRImmutable from "swr/immutable";
import { ActionButton } from "@/components/action-button";
import { ErrorMessage } from "@/components/ui/alert";
import { Panel } from "@/components/ui/card";
import { Input } from "@/components/ui/input";
import { useRunData } from "@/hooks/use-run-data";
import { useViewer } from "@/hooks/use-viewer";
import { get, send } from "@/lib/client";
import { ApiError } from "@/lib/api-error";
import type { Proposal, Run, Step } from "@/lib/types";
import { ProposalView } from "./proposal-view";

/** The route answers for whichever step awaits approval now, which may be a later one than the page knows of. */
async function readProposal([path, step]: [string, number]) {
  const proposal = await get<Proposal>(path);
  if (proposal.step !== step) throw new ApiError(409, "the agent has proposed another program since this one");
  return proposal;
}

/** The answer names its step, so that it cannot count for a later program than the one on the page. */
function Answer({ run, step, shown }: { run: string; step: number; shown: boolean }) {
  const [note, setNote] = useState("");
  const answer = (verb: string) => () => send("POST", `/v1/runs/${run}/${verb}`, { note: note || null, step });
  return (
    <div className="grid gap-2 border-t bg-warn/10 p-4">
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
        {shown && (
          <ActionButton action={answer("approve")}>
            <Check />
            Approve
          </ActionButton>
        )}
      </div>
    </div>
  );
}

function StepApproval({ run, step }: { run: Run; step: number }) {
  const viewer = useViewer();
  const { data: proposal, error } = useSWRImmutable<Proposal, ApiError, [string, number]>(
    [`/v1/runs/${run.id}/proposal`, step],
    readProposal,
    { errorRetryInterval: 1000 },
  );
  return (
    <Panel role="group" title="Approval" className="border-warn/50">
      {proposal && <ProposalView proposal={proposal} />}
      {!proposal && !error && <p className="p-4 text-muted-foreground">Loading the program…</p>}
      <ErrorMessage error={error} className="m-4" />
      {run.principal_id === viewer.id && <Answer run={run.id} step={step} shown={!!proposal} />}
    </Panel>
  );
}

/** For a task that awaits approval: all that it would run, and for its owner, the buttons to answer with. */
export function Approval({ run, version }: { run: Run; version: string }) {
  const last = useRunData<Step[]>(`/v1/runs/${run.id}/steps`, version).data?.at(-1);
  return last?.kind === "approval" && <StepApproval key={last.number} run={run} step={last.number} />;
}
