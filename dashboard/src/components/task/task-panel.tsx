import { ErrorMessage } from "@/components/ui/alert";
import { Panel } from "@/components/ui/card";
import { useRunData } from "@/hooks/use-run-data";
import type { Follower } from "@/lib/follower";
import { plural } from "@/lib/format";
import type { Run, Step } from "@/lib/types";
import { TimelineStep } from "./timeline-step";

export function TaskPanel({ follower, run, version }: { follower: Follower; run: Run; version: string }) {
  const { data: steps, error } = useRunData<Step[]>(`/v1/runs/${run.id}/steps`, version);
  const attempts = steps?.filter((step) => step.source !== null && ["write", "debug"].includes(step.kind)) ?? [];
  const tokens = steps?.reduce((sum, step) => sum + (step.prompt_tokens ?? 0) + (step.reply_tokens ?? 0), 0);

  return (
    <Panel
      title="Task"
      tools={!!tokens && <span className="pr-2 text-xs text-muted-foreground">{plural(tokens, "token")}</span>}
    >
      <p className="max-h-48 shrink-0 overflow-y-auto border-b bg-muted/40 px-4 py-3 wrap-anywhere whitespace-pre-wrap">
        {run.task ?? "The task has been erased."}
      </p>
      <ErrorMessage error={error} className="m-4" />
      {steps?.length === 0 && (
        <p className="m-auto p-8 text-muted-foreground">
          {run.finished_at ? "The agent took no step." : "Steps appear here as the agent takes them."}
        </p>
      )}
      <ol aria-label="Steps" className="px-4 pt-4">
        {steps?.map((step) => {
          const index = attempts.indexOf(step);
          const attempt = index < 0 ? undefined : { number: index + 1, before: attempts[index - 1]?.source ?? "" };
          return (
            <TimelineStep
              key={step.number}
              step={step}
              attempt={attempt}
              ended={!!run.finished_at}
              replies={follower.replies}
            />
          );
        })}
      </ol>
    </Panel>
  );
}
