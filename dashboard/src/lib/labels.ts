import { codes } from "./format";
import { type JsonText, isJson, members } from "./json";
import { ApiError } from "./api-error";

/**
 * Reads `batch=eval-7 note="two words" n:=3` as the JSON of an object. A value after `:=` is JSON, and is passed on as
 * written, so that a large number stays exact.
 */
export function labelsJson(text: string): JsonText {
  const pairs = [...text.matchAll(/\s*("(?:[^"\\]|\\.)*"|[^\s="]+?)(:?=)("(?:[^"\\]|\\.)*"|\S*)\s*/gsy)];
  const quoted = (word: string) => (word.startsWith('"') ? word : JSON.stringify(word));
  const written = pairs.map(
    ([, name = "", sign, value = ""]) => `${quoted(name)}:${sign === "=" ? quoted(value) : value}`,
  );
  const json = `{${written.join(",")}}`;
  if (pairs.map(([all]) => all).join("") !== text || !isJson(json)) {
    throw new ApiError(400, "labels must be written as NAME=VALUE", 'For example: batch=eval-7 note="two words" n:=3');
  }
  const names = members(json).map(([name]) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined) {
    throw new ApiError(400, `the label ${JSON.stringify(repeated)} is given twice`, "A label has one value.");
  }
  return json;
}

/** The same JSON with no white space, which would end a label: it is dropped between tokens, and escaped in strings. */
function withoutSpaces(json: JsonText) {
  return json.replace(/("(?:[^"\\]|\\.)*")|\s+/g, (_all, string?: string) => string?.replace(/\s/g, codes) ?? "");
}

/** One label, as labelsJson reads it. */
export function labelText([name, value]: [string, JsonText]) {
  const word = (text: string) => (/^[^\s="]*[^\s=":]$/.test(text) ? text : JSON.stringify(text));
  if (value.startsWith('"')) return `${word(name)}=${word(JSON.parse(value) as string)}`;
  return `${word(name)}:=${withoutSpaces(value)}`;
}
