// What the routes answer. docs/openapi.json and functions/dashboard/routes.sql are the authority.
import type { JsonText } from "./json";
import type { Status } from "./statuses";

/** A route's answer when the page was made, and the path at which to read it again. */
export interface Loaded<Data> {
  path: string;
  data: Data;
}

export type Role = "runmoat_user" | "runmoat_auditor" | "runmoat_admin" | "runmoat_monitor";

export interface Principal {
  id: string;
  name: string;
  policy: string;
  login: string | null;
  suspended_at: string | null;
}

export interface Me {
  principal: Principal;
  roles: Role[];
}

interface RunFacts {
  id: string;
  kind: "program" | "delegated" | "task";
  principal: string;
  language: string | null;
  status: Status;
  reason: string | null;
  labels: JsonText;
  queued_at: string;
  started_at: string | null;
  finished_at: string | null;
  exit_code: number | null;
  signal: number | null;
  passed: boolean | null;
  wall_ms: number | null;
  cpu_ms: number | null;
  peak_memory_bytes: number | null;
}

export interface Run extends RunFacts {
  principal_id: string;
  policy: string;
  erased: boolean;
  source?: string | null;
  task?: string | null;
}

export interface ListedRun extends RunFacts {
  first_line: string | null;
}

export interface RunPage {
  runs: ListedRun[];
  next_before: string | null;
}

/** The viewer's unfinished runs that match some filters. If there are very many, ids has only the oldest. */
export interface Unfinished {
  total: number;
  ids: string[];
}

export interface Execution {
  number: number;
  entry: string | null;
  mode: string | null;
  profile: string | null;
  args: string[] | null;
  packages: string[] | null;
  stdin_bytes: number | null;
  compile_ms: number | null;
  limits: Record<string, number>;
  max_executions: number | null;
  output_bytes: number;
  changed_bytes: number;
  changed_files: number;
  inputs: { path: string; size: number }[];
}

/** A part of a run that a form cannot hold exactly. A copy names it, and the database supplies it. */
export type Part = "files" | "stdin" | "args" | "expected_stdout";

/** What a run was given, for the form of a copy. */
export interface Given {
  parts: Part[];
  packages: string[] | null;
  stdin?: string | null;
  args?: string[] | null;
  tests?: string | null;
  approve?: boolean | null;
}

export interface Diagnostic {
  tool: string;
  kind: string;
  file: string | null;
  line: number | null;
  message: string;
}

export interface Change {
  path: string;
  change: "added" | "modified" | "deleted" | "refused";
  reason: string | null;
  was_executable: boolean | null;
  executable: boolean;
  size: number | null;
}

export interface Step {
  number: number;
  kind: string;
  model: string | null;
  prompt: string | null;
  reply: string | null;
  source: string | null;
  note: string | null;
  execution: number | null;
  prompt_tokens: number | null;
  reply_tokens: number | null;
  started_at: string;
  finished_at: string | null;
}

export interface ProposedFile {
  path: string;
  /** Against what the user gave. */
  change: "added" | "modified" | "unchanged";
  executable: boolean;
  size: number;
  /** What the user gave, if the file is modified. */
  given: string | null;
  /** Null for the user's own unchanged data. */
  text: string | null;
}

/** All that a task will execute if it is approved at this step. */
export interface Proposal {
  step: number;
  language: string;
  mode: string;
  entry: string | null;
  packages: { name: string; added: boolean }[];
  files: ProposedFile[];
}

export type Stream = "stdout" | "stderr";

export type Message =
  | { type: "attempt"; cursor: string; execution: number; attempt: number; retry: boolean }
  | { type: "output"; cursor: string; stream: Stream; text: string }
  | { type: "step"; cursor: string; number: number; finished: boolean }
  | { type: "reply"; cursor: string; step: number; text: string }
  | { type: "status" | "end"; run: Run }
  | { type: "error"; error: { message: string; hint?: string } };

export interface MessagePage {
  messages: Message[];
  cursor: string;
  more: boolean;
  run: Run;
}

export interface AuditEvent {
  number: number;
  at: string;
  kind: string;
  actor: string;
  detail: JsonText;
  hash: string;
}

export interface FoundEvent extends AuditEvent {
  cursor: string | null;
  run_id: string | null;
  chain_id: string;
}

export interface AuditStatus {
  epoch: number;
  public_key: string | null;
  sealed: number;
  unsealed: number;
  anchored: number | null;
  anchored_at: string | null;
  problem: string | null;
  claims_paused_at: string | null;
}

export interface Activity {
  points: {
    at: string;
    statuses: Partial<Record<Status, number>>;
    wait_mean_ms: number | null;
    wait_p95_ms: number | null;
  }[];
  queued: number;
  running: number;
}

export interface Worker {
  id: string;
  host: string;
  status: "running" | "draining" | "quarantined" | "stopped" | "lost";
  version: string;
  engine: string;
  image: string;
  languages: string[];
  slots: number;
  executions: number;
  counters: { pool_hits?: number; pool_misses?: number };
  started_at: string;
}

export type CanaryOutcome = "held" | "inconclusive" | "breached";

export interface CanaryResult {
  checked_at: string;
  worker_id: string;
  host: string;
  outcome: CanaryOutcome;
  findings: Record<string, { outcome?: string; detail?: string } | null>;
}

export interface Policy {
  name: string;
  rules: { languages: "all" | string[]; timeout_ms: number; memory_mb: number; isolation: string; retention: string };
  set_at: string;
  version: number;
}

/** What saving a policy would do. It must be confirmed if there are warnings. */
export interface PolicyPreview {
  /** The present version, or 0 if there is no such policy. */
  version: number;
  erases_now: number;
  erases_later: number;
  warnings: string[];
}

export interface LinkedIdentity {
  issuer: string;
  subject: string;
  linked: boolean;
  principal: string;
}

export interface Key {
  id: string;
  name: string;
  principal: string;
  created_at: string;
  expires_at: string | null;
  revoked_at: string | null;
}

export interface Language {
  name: string;
  entry: string;
  modes: string[];
  profiles: string[];
}
