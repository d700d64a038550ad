import { Download } from "lucide-react";
import dynamic from "next/dynamic";
import { useState, useSyncExternalStore } from "react";
import type { View } from "@/components/terminal/screen";
import { IconButton } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { ToggleGroup } from "@/components/ui/toggle-group";
import { useStore } from "@/hooks/use-store";
import { useApiLink } from "@/hooks/use-viewer";
import type { Follower } from "@/lib/follower";
import { shortId } from "@/lib/format";
import type { Run } from "@/lib/types";

const Terminal = dynamic(() => import("@/components/terminal/terminal"), { ssr: false });

const streams = [
  ["both", "All"],
  ["stdout", "stdout"],
  ["stderr", [<span key="bar" className="h-3 w-0.75 bg-bad" />, "stderr"]],
] as const;

function NoOutputNotice({ follower, run }: { follower: Follower; run: Run }) {
  const { size } = follower.output;
  const empty = useSyncExternalStore(
    size.subscribe,
    () => size.get() === 0,
    () => true,
  );
  const complete = useStore(follower.complete);
  if (!empty || (run.finished_at && !complete)) return null;
  return (
    <p className="pointer-events-none absolute inset-0 z-10 grid place-items-center text-muted-foreground">
      {run.erased
        ? "The output has been erased."
        : complete
          ? "Nothing was printed."
          : "Output appears here as it is printed."}
    </p>
  );
}

export function OutputPanel({ follower, run, className }: { follower: Follower; run: Run; className: string }) {
  const [stream, setStream] = useState<View["stream"]>("both");
  const link = useApiLink();
  const name = stream === "both" ? "output" : stream;
  const tools = (
    <>
      <ToggleGroup label="Stream" value={stream} options={streams} onChange={setStream} />
      <IconButton asChild label={`Download the ${name}`}>
        <a
          href={link("/dashboard/output", { run: run.id, stream: stream === "both" ? null : stream })}
          download={`${shortId(run.id)}-${name}.txt`}
        >
          <Download />
        </a>
      </IconButton>
    </>
  );
  return (
    <Panel title="Output" tools={tools} className={className}>
      <div className="relative isolate flex min-h-0 flex-1 flex-col">
        <NoOutputNotice follower={follower} run={run} />
        <Terminal follower={follower} stream={stream} />
      </div>
    </Panel>
  );
}
