import { Badge } from "@/components/ui/badge";

interface Judged {
  passed: boolean | null;
  judged_outside: boolean | null;
}

/** Whether a run passed its checks, and if the program itself could have forged that. Nothing if it had none. */
export function VerdictBadge({ run, className }: { run: Judged; className?: string }) {
  if (run.passed === null) return null;
  return (
    <>
      <Badge tone={run.passed ? "good" : "bad"} className={className}>
        {run.passed ? "Passed" : "Not passed"}
      </Badge>
      {run.judged_outside === false && (
        <Badge
          className={className}
          title="The tests ran in the program's own sandbox, where it could forge their report."
        >
          Judged inside
        </Badge>
      )}
    </>
  );
}
