import { address } from "@/lib/address";
import { members, objectJson } from "@/lib/json";
import { labelText, labelsJson } from "@/lib/labels";
import type { Execution, Given, Part, Run } from "@/lib/types";

/** The run that a draft was copied from. */
export interface Original {
  run: string;
  kind: Draft["kind"];
  execution: number | null;
  parts: Part[];
  /** The parts that the user has chosen to keep in the copy. */
  kept: Part[];
}

/** The form of a new run, as it has been filled in. */
export interface Draft {
  kind: "program" | "task";
  /** Empty until the form fills in the default language. */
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
  original: Original | null;
}

export const blank: Draft = {
  kind: "program",
  language: "",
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
  original: null,
};

export function draftFrom(run: Run, execution: Execution | null, given: Given): Draft {
  const kind = run.kind === "task" ? "task" : "program";
  const labels = members(run.labels).filter(([name]) => name !== "replay_of");
  const shared: Draft = {
    ...blank,
    kind,
    language: run.language ?? blank.language,
    source: run.source ?? "",
    packages: given.packages?.join("\n") ?? "",
    labels: labels.map(labelText).join(" "),
    original: { run: run.id, kind, execution: execution?.number ?? null, parts: given.parts, kept: given.parts },
  };
  if (kind === "task") return { ...shared, task: run.task ?? "", tests: given.tests ?? "", approve: !!given.approve };
  const { timeout_ms: timeoutMs, memory_mb: memoryMb } = execution?.limits ?? {};
  return {
    ...shared,
    stdin: given.stdin ?? "",
    // One line break at the end is ignored, so an empty last argument needs another.
    args: (given.args?.join("\n") ?? "") + (given.args?.at(-1) === "" ? "\n" : ""),
    mode: execution?.mode ?? blank.mode,
    profile: execution?.profile ?? blank.profile,
    timeoutS: timeoutMs ? String(timeoutMs / 1000) : "",
    memoryMb: memoryMb ? String(memoryMb) : "",
  };
}

/** The draft's original, or null if the user has since switched between program and task. */
export const originalOf = ({ kind, original }: Draft) => (original?.kind === kind ? original : null);

function pathOf(draft: Draft) {
  const original = originalOf(draft);
  if (!original?.kept.length) return address(draft.kind === "task" ? "/v1/tasks" : "/v1/runs", { output: "none" });
  const { run, execution, kept } = original;
  return address("/dashboard/copy", { run, execution, keep: kept.join(","), output: "none" });
}

function fieldsOf(draft: Draft): Parameters<typeof objectJson>[0] {
  const shared = { language: draft.language, packages: draft.packages.match(/\S(.*\S)?/g) };
  if (draft.kind === "task") {
    return { ...shared, task: draft.task, tests: draft.tests || null, approve: draft.approve || null };
  }
  const kept = originalOf(draft)?.kept ?? [];
  return {
    ...shared,
    source: draft.source,
    stdin: kept.includes("stdin") ? null : draft.stdin || null,
    args: draft.args ? draft.args.replace(/\n$/, "").split("\n") : null,
    mode: draft.mode,
    profile: draft.profile,
    timeout_ms: draft.timeoutS ? Math.round(Number(draft.timeoutS) * 1000) : null,
    memory_mb: draft.memoryMb ? Number(draft.memoryMb) : null,
  };
}

/** Throws an ApiError if the labels cannot be read. */
export function requestOf(draft: Draft) {
  return { path: pathOf(draft), body: objectJson(fieldsOf(draft), { labels: labelsJson(draft.labels.trim()) }) };
}

/** The storage key names the principal, so that another account in the same tab does not get this draft. */
const keyOf = (principal: string) => `runmoat.draft.${principal}`;

/** The draft is stored for the life of the tab, so that the form is still filled in after going back from a run. */
export function loadStoredDraft(principal: string): Draft {
  return { ...blank, ...(JSON.parse(sessionStorage.getItem(keyOf(principal)) ?? "{}") as Partial<Draft>) };
}

/** Returns false if the draft is too large for the browser's storage, and then also removes the outdated one. */
export function storeDraft(principal: string, draft: Draft) {
  try {
    sessionStorage.setItem(keyOf(principal), JSON.stringify(draft));
    return true;
  } catch {
    sessionStorage.removeItem(keyOf(principal));
    return false;
  }
}
