import { Alert } from "@/components/ui/alert";
import { useStore } from "@/hooks/use-store";
import { sentence } from "@/lib/format";
import { interruptions } from "@/lib/interruptions";

export function LiveWarning() {
  const [problem] = useStore(interruptions).values();
  if (!problem) return null;
  return (
    <div className="sticky top-0 z-30 border-b bg-card">
      <Alert tone="warn" className="rounded-none md:px-5">
        <strong className="font-semibold">Live updates have stopped.</strong>{" "}
        {problem.status === 401 ? (
          <>
            Your session has ended.{" "}
            <button className="underline" onClick={() => location.reload()}>
              Sign in again
            </button>
          </>
        ) : (
          `${sentence(problem.message)} ${problem.hint ?? ""}`
        )}
      </Alert>
    </div>
  );
}
