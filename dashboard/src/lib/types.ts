// The types of the server's responses. Those of /v1 come from docs/openapi.json, through "npm run generate".
import type { components, paths } from "../../openapi";
import type { Parsed } from "./json";

type Schema<Name extends keyof components["schemas"]> = Parsed<components["schemas"][Name]>;

/** The JSON body of a route's successful response. */
type Body<Path extends keyof paths, Method extends "get" | "post" = "get"> = paths[Path][Method] extends {
  responses: infer Responses;
}
  ? Responses[keyof Responses & (200 | 201)] extends { content: { "application/json": infer Json } }
    ? Parsed<Json>
    : never
  : never;

export type AuditEvent = Schema<"Event">;
export type AuditStatus = Body<"/v1/audit/status">;
export type CanaryResult = Body<"/v1/canary">[number];
export type Change = Body<"/v1/runs/{id}/changes">[number];
export type Changed = Schema<"Changed">;
export type CreatedKey = Body<"/v1/keys", "post">;
export type Diagnostic = Schema<"Diagnostic">;
export type Doubt = Body<"/v1/runs/{id}/doubts">[number];
export type ErrorBody = Schema<"Error">;
export type FoundEvent = Body<"/v1/audit/events">[number];
export type Key = Body<"/v1/keys">[number];
export type Language = Body<"/v1/languages">[number];
export type ListedRun = RunPage["runs"][number];
export type Me = Body<"/v1/me">;
export type Message = Schema<"Message">;
export type MessagePage = Body<"/v1/runs/{id}/output">;
export type Policy = Body<"/v1/policies">[number];
export type PolicyExplanation = Body<"/v1/policy">;
export type PolicyPreview = Body<"/v1/policies/{id}/preview", "post">;
export type Principal = Schema<"Principal">;
export type Proposal = Body<"/v1/runs/{id}/proposal">;
export type ProposedFile = Proposal["files"][number];
export type Role = Me["roles"][number];
export type Run = Schema<"Run">;
export type RunPage = Body<"/v1/runs">;
export type Status = Run["status"];
export type Step = Schema<"Step">;
export type Stream = Extract<Message, { type: "output" }>["stream"];
export type Worker = Body<"/v1/workers">[number];

/** A route's response when the server rendered the page, and the path at which the browser can fetch it again. */
export interface Loaded<Data> {
  path: string;
  data: Data;
}

// The routes under /dashboard are not in docs/openapi.json. functions/dashboard/ defines their responses.

export interface LanguageDetails {
  name: string;
  title: string | null;
  compiles: boolean;
  is_default: boolean;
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
export type Part = "files" | "stdin" | "args" | "expected_stdout" | "env" | "cpu_timeout" | "problem" | "tests_inside";

/** What a run was given, for the form of a copy. */
export interface Given {
  parts: Part[];
  packages: string[] | null;
  stdin?: string | null;
  args?: string[] | null;
  tests?: string | null;
  approve?: boolean | null;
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

export interface LinkedIdentity {
  issuer: string;
  subject: string;
  linked: boolean;
  principal: string;
}
