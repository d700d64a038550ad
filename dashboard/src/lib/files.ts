import { address } from "./address";

export type Side = "input" | "before" | "after";

/** A larger file is offered as a download. */
export const SHOWN_BYTES = 1 << 20;

const IMAGES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
  ["svg", "image/svg+xml"],
]);

export const extension = (path: string) => /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "";

export const imageType = (path: string) => IMAGES.get(extension(path));

export const filePath = (run: string, path: string, side: Side, maxBytes: number) =>
  address("/dashboard/file", { run, path, side, max_bytes: maxBytes });
