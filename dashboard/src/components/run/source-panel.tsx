import { useMemo, useState } from "react";
import { CopyButton } from "@/components/copy-button";
import { Editor } from "@/components/editor/editor";
import { Badge } from "@/components/ui/badge";
import { Panel } from "@/components/ui/card";
import { NativeSelect } from "@/components/ui/input";
import { useFileText } from "@/hooks/use-file-text";
import { describe, isWarning } from "@/lib/diagnostics";
import { extension } from "@/lib/files";
import { sentence, visible } from "@/lib/format";
import type { Diagnostic, Execution, Run } from "@/lib/types";
import { DownloadFile } from "./download-file";

interface Props {
  run: Run;
  execution: Execution | null | undefined;
  diagnostics: Diagnostic[] | undefined;
  className: string;
}

interface Place {
  file: string;
  line: number;
}

function DiagnosticList({ diagnostics, onChoose }: { diagnostics: Diagnostic[]; onChoose: (place: Place) => void }) {
  return (
    <ul aria-label="Diagnostics" className="max-h-28 shrink-0 overflow-y-auto border-t py-1 text-xs">
      {diagnostics.map((diagnostic, index) => {
        const { file, line, tool } = diagnostic;
        return (
          <li key={index}>
            <button
              disabled={!file}
              title={describe(diagnostic)}
              onClick={() => file && onChoose({ file, line: line ?? 1 })}
              className="flex h-7 w-full items-center gap-2 px-4 text-left -outline-offset-2 hover:bg-muted"
            >
              <Badge tone={isWarning(diagnostic) ? "warn" : "bad"} className="block max-w-2/5 truncate">
                {tool}
              </Badge>
              <span className="flex-1 truncate">{describe(diagnostic)}</span>
              {file && (
                <span className="max-w-2/5 truncate font-mono text-muted-foreground">
                  {visible(file)}
                  {line && `:${line}`}
                </span>
              )}
            </button>
          </li>
        );
      })}
    </ul>
  );
}

/** Shows the run's input files. It starts at the first error, if there is one. */
export function SourcePanel({ run, execution, diagnostics, className }: Props) {
  const [chosen, setChosen] = useState<Place>();
  const paths = useMemo(() => execution?.inputs.map(({ path }) => path) ?? [], [execution]);
  const firstError = useMemo(() => {
    const first = diagnostics?.find((each) => !isWarning(each) && paths.includes(each.file ?? ""));
    return first?.file ? { file: first.file, line: first.line ?? 1 } : undefined;
  }, [diagnostics, paths]);
  const place = chosen && paths.includes(chosen.file) ? chosen : firstError;
  const path = place?.file ?? paths.find((each) => each === execution?.entry) ?? paths[0];
  const { data: text, error } = useFileText(run.id, execution?.number, path, "input");
  const here = useMemo(() => diagnostics?.filter(({ file }) => file === path), [diagnostics, path]);

  const tools = path && (
    <>
      {paths.length > 1 ? (
        <NativeSelect
          aria-label="File"
          className="h-7 max-w-48 font-mono text-xs"
          value={path}
          onChange={(event) => setChosen({ file: event.target.value, line: 1 })}
        >
          {paths.map((each) => (
            <option key={each} value={each}>
              {visible(each)}
            </option>
          ))}
        </NativeSelect>
      ) : (
        <span className="max-w-48 truncate font-mono text-xs text-muted-foreground">{visible(path)}</span>
      )}
      {text && <CopyButton text={text} label="Copy the source" />}
      <DownloadFile run={run.id} path={path} side="input" />
    </>
  );
  const placeholder = run.erased
    ? "The source has been erased."
    : error
      ? sentence(error.message)
      : text === null
        ? "This file is not text."
        : execution === null && (run.finished_at ? "No program was run." : "No program has been run yet.");

  return (
    <Panel title="Source" tools={tools} className={className}>
      {path && typeof text === "string" ? (
        <Editor label="Source" value={text} language={extension(path)} diagnostics={here} reveal={place} />
      ) : (
        <p className="grid flex-1 place-items-center p-4 text-muted-foreground">{placeholder}</p>
      )}
      {diagnostics && diagnostics.length > 0 && <DiagnosticList diagnostics={diagnostics} onChoose={setChosen} />}
    </Panel>
  );
}
