import type { ChangeEvent } from "react";
import { Panel } from "@/components/ui/card";
import { Field, Input, NativeSelect, Textarea } from "@/components/ui/input";
import type { Language } from "@/lib/types";
import { type Draft, originalOf } from "./draft";

interface Props {
  draft: Draft;
  language: Language | undefined;
  onChange: (change: Partial<Draft>) => void;
}

export function Options({ draft, language, onChange }: Props) {
  const kept = originalOf(draft)?.kept ?? [];
  const bind = (name: Exclude<keyof Draft, "approve" | "original">) => ({
    value: draft[name],
    onChange: (event: ChangeEvent<{ value: string }>) => onChange({ [name]: event.target.value }),
  });
  return (
    <Panel title="Options">
      <div className="grid grid-cols-2 gap-3 p-4">
        {draft.kind === "program" ? (
          <>
            <Field label="Mode">
              <NativeSelect {...bind("mode")}>
                {language?.modes.map((mode) => (
                  <option key={mode}>{mode}</option>
                ))}
              </NativeSelect>
            </Field>
            <Field label="Profile">
              <NativeSelect {...bind("profile")}>
                {language?.profiles.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </NativeSelect>
            </Field>
            <Field label="Time limit (s)">
              <Input type="number" min={0.001} max={86_400} step="any" placeholder="By policy" {...bind("timeoutS")} />
            </Field>
            <Field label="Memory (MiB)">
              <Input type="number" min={1} max={1 << 20} placeholder="By policy" {...bind("memoryMb")} />
            </Field>
            <Field label="Input (stdin)" className="col-span-2">
              <Textarea
                rows={3}
                disabled={kept.includes("stdin")}
                spellCheck={false}
                className="font-mono text-xs"
                {...bind("stdin")}
              />
            </Field>
            <Field label="Arguments, one a line" className="col-span-2">
              <Textarea
                rows={2}
                disabled={kept.includes("args")}
                spellCheck={false}
                className="font-mono text-xs"
                {...bind("args")}
              />
            </Field>
          </>
        ) : (
          <label className="col-span-2 flex items-center gap-2">
            <input
              type="checkbox"
              className="size-4 accent-primary"
              checked={draft.approve}
              onChange={(event) => onChange({ approve: event.target.checked })}
            />
            Ask me before running any code
          </label>
        )}
        <Field label="Packages, one a line" className="col-span-2">
          <Textarea
            rows={2}
            placeholder="NAME or NAME>=VERSION"
            spellCheck={false}
            className="font-mono text-xs"
            {...bind("packages")}
          />
        </Field>
        <Field label="Labels" className="col-span-2">
          <Input placeholder="batch=eval-7" {...bind("labels")} />
        </Field>
      </div>
    </Panel>
  );
}
