import { memo } from "react";
import { Badge } from "@/components/ui/badge";
import { useLanguages } from "@/hooks/use-languages";
import { cn } from "@/lib/cn";
import { bytes, plural, visible } from "@/lib/format";
import type { Proposal, ProposedFile } from "@/lib/types";
import { WholeFile, countHidden } from "./whole-file";

const changes = {
  added: { words: "new", tone: "good" },
  modified: { words: "differs from yours", tone: "busy" },
  unchanged: { words: "as you gave it", tone: "quiet" },
} as const;

function File({ file, isEntry }: { file: ProposedFile; isEntry: boolean }) {
  const { path, change, executable, size, given, text } = file;
  const hidden = countHidden(text ?? "");
  return (
    <li aria-label={visible(path)}>
      <header className="flex flex-wrap items-center gap-2 bg-muted/40 px-4 py-2">
        <h3 className="min-w-0 font-mono text-xs font-medium wrap-anywhere">{visible(path)}</h3>
        <Badge tone={changes[change].tone}>{changes[change].words}</Badge>
        {isEntry && <Badge>entry point</Badge>}
        {executable && <Badge>executable</Badge>}
        {hidden > 0 && <Badge tone="bad">{plural(hidden, "hidden character")}</Badge>}
        <span className="ml-auto text-xs text-muted-foreground">
          {bytes(size)}
          {text === null && " of data"}
        </span>
      </header>
      {text !== null && (
        // Only the user's own files scroll in a box. A model's files are shown in full, above the buttons.
        <div className={cn("border-t", change === "unchanged" && "max-h-80 overflow-y-auto")}>
          <WholeFile given={change === "unchanged" ? text : given} text={text} />
        </div>
      )}
    </li>
  );
}

export const ProposalView = memo(function ProposalView({ proposal }: { proposal: Proposal }) {
  const { titleOf } = useLanguages();
  const { language, mode, entry, packages, files, tests, problem } = proposal;
  const changedFirst = files.toSorted((a, b) => Number(a.change === "unchanged") - Number(b.change === "unchanged"));
  const changed = files.filter(({ change }) => change !== "unchanged").length;
  return (
    <>
      <div className="grid gap-2 border-b px-4 py-3">
        <p>
          This is all that will run: {titleOf(language)} in mode {mode}, with {plural(files.length, "file")}, of which{" "}
          {changed} {changed === 1 ? "is" : "are"} new or changed.
          {problem && ` Your problem ${visible(problem)} judges it.`}
        </p>
        <p className="flex flex-wrap items-center gap-2">
          <span className="text-muted-foreground">Packages:</span>
          {packages.length === 0 && "none"}
          {packages.map(({ name, added }) => (
            <Badge key={name} tone={added ? "warn" : "quiet"} className="shrink wrap-anywhere whitespace-normal">
              {visible(name)}
              {added && ", added by the agent"}
            </Badge>
          ))}
        </p>
      </div>
      <ul aria-label="Files" className="divide-y">
        {changedFirst.map((file) => (
          <File key={file.path} file={file} isEntry={file.path === entry} />
        ))}
        {tests && (
          <li aria-label="Your tests">
            <h3 className="bg-muted/40 px-4 py-2 text-xs font-medium">Your tests, which judge it from outside</h3>
            <div className="max-h-80 overflow-y-auto border-t">
              <WholeFile given={tests} text={tests} />
            </div>
          </li>
        )}
      </ul>
    </>
  );
});
