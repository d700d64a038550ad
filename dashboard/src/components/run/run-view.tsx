"use client";

import { useEffect, useState } from "react";
import { PolicyText } from "@/components/policy-text";
import { Approval } from "@/components/task/approval";
import { TaskPanel } from "@/components/task/task-panel";
import { ErrorMessage } from "@/components/ui/alert";
import { Panel } from "@/components/ui/card";
import { useRunData } from "@/hooks/use-run-data";
import { useStore } from "@/hooks/use-store";
import { address } from "@/lib/address";
import { Follower } from "@/lib/follower";
import type { Diagnostic, Execution, PolicyExplanation, Run } from "@/lib/types";
import { ChangesPanel } from "./changes-panel";
import { EvidencePanel } from "./evidence-panel";
import { OutputPanel } from "./output-panel";
import { RunHeader } from "./run-header";
import { SourcePanel } from "./source-panel";
import { UsagePanel } from "./usage-panel";

const TALL = "h-[22rem] lg:h-[clamp(22rem,100dvh-25rem,56rem)]";

export function RunView({ first, socketUrl, secret }: { first: Run; socketUrl: string; secret: string }) {
  const [follower] = useState(() => new Follower(first, socketUrl, secret));
  useEffect(() => {
    follower.start();
    return () => follower.stop();
  }, [follower]);

  const run = useStore(follower.run);
  const progress = useStore(follower.progress);
  const version = `${run.status} ${progress}`;
  const execution = useRunData<Execution | null>(address("/dashboard/execution", { run: run.id }), version);
  const diagnostics = useRunData<Diagnostic[]>(`/v1/runs/${run.id}/diagnostics`, version);
  const policy = useRunData<PolicyExplanation>(`/v1/runs/${run.id}/policy`, version);
  const program = { run, execution: execution.data, diagnostics: diagnostics.data };

  return (
    <>
      <RunHeader run={run} />
      <ErrorMessage error={execution.error ?? diagnostics.error ?? policy.error} />
      {run.status === "awaiting_approval" && <Approval run={run} version={version} />}
      {run.status !== "refused" && (
        <div className="grid grid-cols-1 gap-4 lg:grid-cols-2">
          {run.kind === "task" ? (
            <>
              <TaskPanel follower={follower} run={run} version={version} />
              <div className="grid grid-cols-1 gap-4 self-start lg:sticky lg:top-4">
                <OutputPanel follower={follower} run={run} className="h-[22rem]" />
                <SourcePanel {...program} className="h-[22rem]" />
              </div>
            </>
          ) : (
            <>
              <OutputPanel follower={follower} run={run} className={TALL} />
              <SourcePanel {...program} className={TALL} />
            </>
          )}
        </div>
      )}
      {execution.data && <UsagePanel run={run} execution={execution.data} />}
      {execution.data && (run.kind !== "task" || run.finished_at) && (
        <ChangesPanel run={run} execution={execution.data.number} version={version} />
      )}
      <div className="grid grid-cols-1 items-start gap-4 lg:grid-cols-2">
        <Panel title="Policy">{policy.data && <PolicyText text={policy.data.text} />}</Panel>
        <EvidencePanel run={run} version={version} />
      </div>
    </>
  );
}
