import type { Diagnostic } from "./types";

export const isMild = ({ kind }: Diagnostic) => /^(warning|note|style|performance|portability)$/.test(kind);
