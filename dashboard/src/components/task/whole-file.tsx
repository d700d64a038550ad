import { type ChangeObject, diffLines } from "diff";
import { type ReactNode, memo } from "react";
import { HIDDEN, codes } from "@/lib/format";

const COMPARE_MS = 1000;

/** Some languages treat these as line breaks, so code can follow one on what looks like a comment line. */
const LINE_BREAKS = "\r\u0085\u2028\u2029";

/** Whether to mark the hidden character at an index. Tabs and ordinary line endings, CRLF included, are not marked. */
const isMarked = (text: string, at: number) => !"\t\n".includes(text.charAt(at)) && !text.startsWith("\r\n", at);

/** How many characters of a file are shown as their codes. */
export function countHidden(text: string) {
  let count = 0;
  for (const { index } of text.matchAll(HIDDEN)) if (isMarked(text, index)) count++;
  return count;
}

/** Replaces each invisible character with its code, highlighted so that it differs from an escape that was typed. */
function reveal(line: string) {
  const parts: ReactNode[] = [];
  let from = 0;
  for (const { 0: character, index } of line.matchAll(HIDDEN)) {
    if (character === "\t") continue;
    parts.push(line.slice(from, index));
    from = index + character.length;
    if (isMarked(line, index)) {
      parts.push(
        <mark key={index} className="rounded-sm bg-bad px-0.5 text-card">
          {codes(character)}
        </mark>,
      );
      if (LINE_BREAKS.includes(character)) parts.push(<br key={`${index} break`} />);
    } else if (character === "\r") {
      parts.push(
        <span key={index} title="Carriage return" className="rounded-sm bg-muted px-0.5 text-muted-foreground">
          {"\\r"}
        </span>,
      );
    }
  }
  return [...parts, line.slice(from)].filter(Boolean);
}

type Stretch = Pick<ChangeObject<string>, "value" | "added" | "removed">;

/** Two texts that take too long to compare are shown as one removed and the other added. */
const compare = (given: string, text: string): Stretch[] =>
  diffLines(given, text, { timeout: COMPARE_MS, ignoreNewlineAtEof: true }) ?? [
    { value: given, added: false, removed: true },
    { value: text, added: true, removed: false },
  ];

function numberedLines(given: string | null, text: string) {
  const stretches = given === null ? [{ value: text, added: true, removed: false }] : compare(given, text);
  let number = 0;
  return stretches.flatMap(({ value, added, removed }) =>
    (value.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => ({
      line,
      sign: added ? "+" : removed ? "-" : "",
      number: removed ? undefined : ++number,
    })),
  );
}

/**
 * Every character of a file, in the order in which it is stored, with the lines of `given` that it no longer has.
 * `given` is null for a new file. Nothing is folded or cut, since this is what the viewer approves.
 *
 * A file can have many thousands of lines, so each is one element: globals.css draws its number and its sign.
 */
export const WholeFile = memo(function WholeFile({ given, text }: { given: string | null; text: string }) {
  const lines = numberedLines(given, text);
  if (lines.length === 0) return <p className="px-4 py-2 text-xs text-muted-foreground">It is empty.</p>;
  return (
    <div className="whole-file">
      {lines.map(({ line, sign, number }, index) => {
        const Line = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
        return (
          <Line key={index} data-line={`${number ?? ""} ${sign || " "}`}>
            {reveal(line)}
          </Line>
        );
      })}
    </div>
  );
});
