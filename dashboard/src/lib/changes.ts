// A run's changes as people read them. worker/cli/dry_run/diff.c shows the same lines on the command line.
import { count } from "./format";
import type { Change } from "./types";

const KINDS = ["deleted", "modified", "added", "moved", "refused"] as const;

export type Kind = (typeof KINDS)[number];

export interface Line {
  kind: Kind;
  change: Change;
}

/** The place that a move leaves is of no kind. A move onto another file is of two, since that file is lost. */
function kindsOf(change: Change): Kind[] {
  if (change.change === "refused") return ["refused"];
  const hadOwn = change.was_type !== null && change.moved_to === null;
  if (change.moved_from !== null) return hadOwn ? ["deleted", "moved"] : ["moved"];
  if (change.type === null) return hadOwn ? ["deleted"] : [];
  return [hadOwn ? "modified" : "added"];
}

/** Deletions come first. A left-out folder that was moved or deleted speaks for all that it holds. */
export function linesOf(changes: Change[]): Line[] {
  const isLeftOut = (change: Change) => change.left_out !== null || change.reason_code === "left_out";
  const speakers = new Set(changes.filter((change) => isLeftOut(change) || change.moved_from).map(({ path }) => path));
  const isImplied = (change: Change) => isLeftOut(change) && speakers.has(change.path.replace(/\/?[^/]*$/, ""));
  return changes
    .filter((change) => !isImplied(change))
    .flatMap((change) => kindsOf(change).map((kind) => ({ kind, change })))
    .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

/** Such as "1 deleted, 300 moved". */
export function summarise(lines: Line[]): string {
  return KINDS.map((kind) => ({ kind, total: lines.filter((line) => line.kind === kind).length }))
    .filter(({ total }) => total > 0)
    .map(({ kind, total }) => `${count(total)} ${kind}`)
    .join(", ");
}

/** The paths of the files whose bytes a line goes from and to. A link or a folder has none, nor has a stand-in. */
export function sidesOf({ kind, change }: Line): { before?: string; after?: string } {
  const hadFile = change.was_type === "file" && change.left_out === null;
  const after = kind !== "deleted" && change.type === "file" ? change.path : undefined;
  if (kind === "moved") return { before: after && (change.moved_from ?? undefined), after };
  return { before: kind !== "added" && hadFile ? change.path : undefined, after };
}
