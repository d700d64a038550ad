// Shows values as rows of runmoat.displays, by Jupyter's conventions. docs/sessions.md gives the file's format.
"use strict";

const { Buffer } = require("buffer");
const fs = require("fs");
const { inspect } = require("util");

const DISPLAYS = "/build/displays";
const METHODS = {
  "text/html": "_repr_html_",
  "text/markdown": "_repr_markdown_",
  "text/latex": "_repr_latex_",
  "image/svg+xml": "_repr_svg_",
  "image/png": "_repr_png_",
  "image/jpeg": "_repr_jpeg_",
  "application/json": "_repr_json_",
};
const IS_BINARY = /^(image\/(png|jpeg|gif|webp)|application\/pdf)$/;

function bytesOf(mediaType, data) {
  if (data instanceof Uint8Array) return data;
  if (typeof data !== "string") return Buffer.from(JSON.stringify(data));
  return Buffer.from(data, IS_BINARY.test(mediaType) ? "base64" : "utf8");
}

function formsOf(value) {
  const ask = (name) => (typeof value?.[name] === "function" ? value[name]() : undefined);
  const forms = {
    "text/plain": inspect(value),
    ...Object.fromEntries(Object.entries(METHODS).map(([mediaType, name]) => [mediaType, ask(name)])),
    ...(ask(Symbol.for("Jupyter.display")) ?? ask("_repr_mimebundle_")),
  };

  return Object.entries(forms)
    .filter(([mediaType, data]) => data != null && /^[-+.a-z0-9]+\/[-+.a-z0-9]+$/.test(mediaType))
    .map(([mediaType, data]) => [mediaType, bytesOf(mediaType, data)]);
}

// Each takes one write, so that processes' displays do not mix.
function display(...values) {
  for (const forms of values.map(formsOf)) {
    const head = forms.map(([mediaType, bytes]) => `${mediaType} ${bytes.length}`).join(" ");

    fs.appendFileSync(DISPLAYS, Buffer.concat([Buffer.from(`${head}\n`), ...forms.map(([, bytes]) => bytes)]));
  }
}

module.exports = display;
