import { labelText, labelsJson } from "@/lib/labels";
import type { Execution, Run } from "@/lib/types";

/** The form of a new run, as it has been filled in. */
export interface Draft {
  kind: "program" | "task";
  language: string;
  source: string;
  stdin: string;
  args: string;
  mode: string;
  profile: string;
  timeoutS: string;
  memoryMb: string;
  packages: string;
  labels: string;
  task: string;
  tests: string;
  approve: boolean;
  /** What the run that this was copied from had, and the form lacks. */
  leftOut: string;
}

export const blank: Draft = {
  kind: "program",
  language: "python",
  source: "",
  stdin: "",
  args: "",
  mode: "run",
  profile: "default",
  timeoutS: "",
  memoryMb: "",
  packages: "",
  labels: "",
  task: "",
  tests: "",
  approve: false,
  leftOut: "",
};

export function draftFrom(run: Run, execution: Execution | null): Draft {
  const labels = Object.entries(run.labels).filter(([name]) => name !== "replay_of");
  const shared = {
    ...blank,
    language: run.language ?? blank.language,
    source: run.source ?? "",
    packages: execution?.packages?.join(" ") ?? "",
    labels: labels.map(([name, value]) => labelText(name, value)).join(" "),
  };
  if (run.kind === "task") return { ...shared, kind: "task", task: run.task ?? "" };
  const { timeout_ms: timeoutMs, memory_mb: memoryMb } = execution?.limits ?? {};
  return {
    ...shared,
    args: execution?.args?.join("\n") ?? "",
    mode: execution?.mode ?? blank.mode,
    profile: execution?.profile ?? blank.profile,
    timeoutS: timeoutMs ? String(timeoutMs / 1000) : "",
    memoryMb: memoryMb ? String(memoryMb) : "",
    leftOut: [execution?.stdin_bytes && "input", (execution?.inputs.length ?? 0) > 1 && "other files"]
      .filter(Boolean)
      .join(" and "),
  };
}

/** Throws a Problem if the labels cannot be read. */
export function requestOf(draft: Draft) {
  const shared = {
    language: draft.language,
    packages: draft.packages.match(/[^\s,]+/g),
    labels: JSON.parse(labelsJson(draft.labels.trim())) as unknown,
  };
  if (draft.kind === "task") {
    return {
      path: "/v1/tasks",
      body: { ...shared, task: draft.task, tests: draft.tests || null, approve: draft.approve || null },
    };
  }
  const body = {
    ...shared,
    source: draft.source,
    stdin: draft.stdin || null,
    args: draft.args ? draft.args.replace(/\n$/, "").split("\n") : null,
    mode: draft.mode,
    profile: draft.profile,
    timeout_ms: draft.timeoutS ? Math.round(Number(draft.timeoutS) * 1000) : null,
    memory_mb: draft.memoryMb ? Number(draft.memoryMb) : null,
  };
  return { path: "/v1/runs", body };
}

/** A tab can be reloaded as another account, which is not to find this one's draft. */
const keyOf = (principal: string) => `runmoat.draft.${principal}`;

/** The draft lasts as long as the tab, so that going back from a run finds it. */
export function keptDraft(principal: string): Draft {
  return { ...blank, ...(JSON.parse(sessionStorage.getItem(keyOf(principal)) ?? "{}") as Partial<Draft>) };
}

/** False if it is too large for the browser's storage. None is kept then, since an older one would mislead. */
export function keepDraft(principal: string, draft: Draft) {
  try {
    sessionStorage.setItem(keyOf(principal), JSON.stringify(draft));
    return true;
  } catch {
    sessionStorage.removeItem(keyOf(principal));
    return false;
  }
}
