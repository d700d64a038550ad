import { StreamLanguage } from "@codemirror/language";
import type { Extension } from "@codemirror/state";

const python = async () => (await import("@codemirror/lang-python")).python();
const javascript = async () => (await import("@codemirror/lang-javascript")).javascript();
const cpp = async () => (await import("@codemirror/lang-cpp")).cpp();
const json = async () => (await import("@codemirror/lang-json")).json();
const bash = async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/shell")).shell);

const loaders = new Map<string, () => Promise<Extension>>(
  Object.entries({
    python,
    py: python,
    javascript,
    js: javascript,
    mjs: javascript,
    cjs: javascript,
    cpp,
    cc: cpp,
    h: cpp,
    hpp: cpp,
    json,
    bash,
    sh: bash,
  }),
);

/** Loads syntax highlighting for a language's name or a file's extension. Anything else is plain text. */
export async function loadLanguage(name: string) {
  return (await loaders.get(name)?.()) ?? [];
}
