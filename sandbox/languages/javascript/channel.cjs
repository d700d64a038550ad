// Lines of text on descriptor 3, which joins a solution's sandbox to the worker, and through it to the tests'.
"use strict";

// Taken now, since a solution may mock them.
const { readSync, writeSync } = require("fs");

const CHANNEL = 3;
const NEWLINE = 10;
const block = Buffer.alloc(1 << 16);

// Only one line is ever on its way. Returns null at the end, and throws a RangeError for a line that is too long.
function readLine(mostBytes = Infinity) {
  const pieces = [];

  for (let total = 0; total <= mostBytes;) {
    const length = readSync(CHANNEL, block);

    if (length === 0) return null;
    pieces.push(Buffer.from(block.subarray(0, length)));
    total += length;
    if (block[length - 1] === NEWLINE) return Buffer.concat(pieces).toString();
  }
  throw new RangeError("the line is too long");
}

function writeLine(text) {
  const bytes = Buffer.from(`${text}\n`);

  for (let at = 0; at < bytes.length;) at += writeSync(CHANNEL, bytes, at);
}

module.exports = { readLine, writeLine };
