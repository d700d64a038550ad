import { Panel } from "@/components/ui/card";
import { useLanguages } from "@/hooks/use-languages";
import { type Draft, blank } from "./draft";
import { programs, tasks } from "./examples";

export function ExampleList({ kind, onChoose }: { kind: Draft["kind"]; onChoose: (draft: Draft) => void }) {
  const { titleOf } = useLanguages();
  return (
    <Panel title="Examples">
      <div className="grid p-1.5">
        {(kind === "task" ? tasks : programs).map(({ name, draft }) => (
          <button
            key={name}
            type="button"
            onClick={() => onChoose({ ...blank, kind, ...draft })}
            className="flex h-8 items-center justify-between gap-2 rounded-md px-2.5 hover:bg-muted"
          >
            {name}
            <span className="text-xs text-muted-foreground">{titleOf(draft.language ?? "")}</span>
          </button>
        ))}
      </div>
    </Panel>
  );
}
