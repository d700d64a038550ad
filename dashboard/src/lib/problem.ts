import type { ErrorBody } from "./types";

/** Carries the write secret. Every request that may change something has it. */
export const WRITE_HEADER = "x-runmoat-write";

/** Carries the id of the principal that the page was drawn for. A link, which has no headers, has it as `viewer`. */
export const VIEWER_HEADER = "x-runmoat-viewer";

/** The status with which a page is refused once the browser has signed in as another principal. */
export const OTHER_ACCOUNT = 412;

/** Something that went wrong, in words fit to show. The status is HTTP's, or 0 if no answer came. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly hint?: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export function problemFrom(status: number, body: unknown) {
  const { error } = (body ?? {}) as Partial<ErrorBody>;
  return new Problem(status, error?.message ?? `the dashboard answered with status ${status}`, error?.hint);
}

export function toProblem(error: unknown) {
  return error instanceof Problem ? error : new Problem(500, error instanceof Error ? error.message : String(error));
}
