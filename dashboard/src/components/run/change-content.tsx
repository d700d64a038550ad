import { type ReactNode, useState } from "react";
import { Diff } from "@/components/diff";
import { useFileText } from "@/hooks/use-file-text";
import { useApiLink } from "@/hooks/use-viewer";
import { type Side, imageType } from "@/lib/files";
import { sentence, visible } from "@/lib/format";
import type { Change } from "@/lib/types";

interface Props {
  run: string;
  execution: number;
  change: Change;
}

const Note = ({ children }: { children: ReactNode }) => (
  <p className="px-4 py-2 text-xs wrap-anywhere text-muted-foreground">{children}</p>
);

const sidesOf = ({ change }: Change): Side[] =>
  change === "added" ? ["after"] : change === "deleted" ? ["before"] : ["before", "after"];

function TextChange({ run, execution, change }: Props) {
  const pathOn = (side: Side) => (sidesOf(change).includes(side) ? change.path : undefined);
  const before = useFileText(run, execution, pathOn("before"), "before");
  const after = useFileText(run, execution, pathOn("after"), "after");
  const error = before.error ?? after.error;
  if (error) return <Note>{sentence(error.message)}</Note>;
  if (before.isLoading || after.isLoading) return <Note>Loading…</Note>;
  if (before.data === null || after.data === null) return <Note>This file is not text.</Note>;
  return <Diff before={before.data ?? ""} after={after.data ?? ""} />;
}

export function ChangeContent(props: Props) {
  const { run, execution, change } = props;
  const link = useApiLink();
  const [broken, setBroken] = useState(false);
  if (change.change === "refused") return <Note>{sentence(change.reason ?? "it was not kept")}</Note>;
  if (broken || !imageType(change.path)) return <TextChange {...props} />;
  return (
    <div className="flex flex-wrap gap-4 bg-muted/50 p-4">
      {sidesOf(change).map((side) => (
        <figure key={side} className="min-w-0">
          {/* eslint-disable-next-line @next/next/no-img-element -- no server should decode what a program made */}
          <img
            src={link("/image", { run, execution, path: change.path, side })}
            alt={visible(change.path)}
            onError={() => setBroken(true)}
            className="max-h-[30rem] rounded border bg-white"
          />
          {change.change === "modified" && (
            <figcaption className="mt-1 text-xs text-muted-foreground">{side}</figcaption>
          )}
        </figure>
      ))}
    </div>
  );
}
