import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const tint = (colour: string, percent: number) => `color-mix(in srgb, var(${colour}) ${percent}%, transparent)`;

/** Its colours are the page's own variables, so it is light or dark with the page. */
export const theme = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: '"JetBrains Mono Variable", monospace', lineHeight: "20px" },
    ".cm-content": { padding: "8px 0", caretColor: "var(--foreground)" },
    ".cm-gutters": { background: "var(--card)", color: tint("--muted-foreground", 80), border: "none" },
    ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 14px", minWidth: "40px" },
    ".cm-activeLine": { background: "none" },
    "&.cm-focused .cm-activeLine": { background: tint("--foreground", 4) },
    "&.cm-focused .cm-matchingBracket": { background: tint("--primary", 20) },
    ".cm-placeholder": { color: "var(--muted-foreground)" },
    "::selection": { background: "var(--selection)" },
    ".cm-error-line": { background: tint("--bad", 9) },
    ".cm-warning-line": { background: tint("--warn", 9) },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.processingInstruction], color: "var(--violet)" },
      { tag: [tags.string, tags.regexp], color: "var(--good)" },
      { tag: [tags.number, tags.bool, tags.null, tags.atom, tags.escape], color: "var(--warn)" },
      {
        tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.standard(tags.variableName)],
        color: "var(--busy)",
      },
      { tag: [tags.typeName, tags.className], color: "var(--primary)" },
      { tag: [tags.comment, tags.meta], color: "var(--muted-foreground)" },
    ]),
  ),
];
