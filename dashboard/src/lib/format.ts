const whole = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const count = (value: number) => whole.format(value);

export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(ms: number) {
  if (ms < 1000) return `${short.format(ms)} ms`;
  if (ms <= 120_000) return `${short.format(ms / 1000)} s`;
  return ms < 7_200_000 ? `${short.format(ms / 60_000)} min` : `${short.format(ms / 3_600_000)} h`;
}

export function bytes(size: number) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${short.format(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power] ?? ""}`;
}

const relative = new Intl.RelativeTimeFormat("en-US", { style: "narrow" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

export function fromNow(time: number, now: number) {
  const seconds = (time - now) / 1000;
  const [unit, size] = UNITS.find(([, least]) => Math.abs(seconds) >= least) ?? UNITS[3];
  return Math.abs(seconds) < 5 ? "just now" : relative.format(Math.trunc(seconds / size), unit);
}

export const shortId = (id: string) => id.slice(0, 8);

/** The database's messages begin in lower case, and have no full stop. */
export const sentence = (text: string) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

/**
 * The characters that are drawn as nothing or as a space, or that reorder their neighbours: controls, formats,
 * separators, variation selectors, fillers, private ones and the empty Braille cell. The plain space is not among them.
 */
export const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Each character as an escape with its code. */
export const codes = (text: string) =>
  text.replace(/./gsu, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length > 4 ? `\\u{${code}}` : `\\u${code.padStart(4, "0")}`;
  });

/** A name, with the characters that would hide or reorder its parts shown as their codes. */
export const visible = (text: string) => text.replace(HIDDEN, codes);
