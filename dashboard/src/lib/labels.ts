import { Problem } from "./problem";

function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Reads `batch=eval-7 note="two words" n:=3` as the JSON of an object. A value after `:=` is JSON, and is passed on as
 * written, so that a large number stays exact.
 */
export function labelsJson(text: string) {
  const pairs = [...text.matchAll(/\s*("(?:[^"\\]|\\.)*"|[^\s="]+?)(:?=)("(?:[^"\\]|\\.)*"|\S*)\s*/gy)];
  const quoted = (word: string) => (word.startsWith('"') ? word : JSON.stringify(word));
  const members = pairs.map(
    ([, name = "", sign, value = ""]) => `${quoted(name)}:${sign === "=" ? quoted(value) : value}`,
  );
  const json = `{${members.join(",")}}`;
  if (pairs.map(([all]) => all).join("") !== text || !isJson(json)) {
    throw new Problem(400, "labels must be written as NAME=VALUE", 'For example: batch=eval-7 note="two words" n:=3');
  }
  return json;
}

/** One label, as labelsJson reads it. */
export function labelText(name: string, value: unknown) {
  const word = (text: string) => (/^[^\s="]*[^\s=":]$/.test(text) ? text : JSON.stringify(text));
  if (typeof value === "string") return `${word(name)}=${word(value)}`;
  return `${word(name)}:=${JSON.stringify(value).replaceAll(" ", "\\u0020")}`;
}
