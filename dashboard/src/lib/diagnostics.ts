import type { Diagnostic } from "./types";

export const isWarning = ({ kind }: Diagnostic) => /^(warning|note|style|performance|portability)$/.test(kind);

/** Some messages begin with their kind, and some do not. */
export const describe = ({ kind, message }: Diagnostic) => (message.startsWith(kind) ? message : `${kind}: ${message}`);
