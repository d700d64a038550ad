// Loads the workspace's node:test files into one process. Usage: run-tests.cjs ENTRY [SOURCE...]
// "node --test" would count a file that merely exits 0 as a test that passed.
"use strict";

const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");

const TEST_FILE = /(^|\/)(tests?\/.*|tests?|test[-_][^/]*|[^/]*[-_.](test|spec))\.[cm]?js$/;

async function main(entry, ...sources) {
  const files = sources.filter((file) => TEST_FILE.test(file) && !/(^|\/)node_modules\//.test(file));

  if (entry && (files.length === 0 || fs.readFileSync(entry, "utf8").includes("node:test"))) files.push(entry);
  process.argv.length = 2;
  for (const file of files) await import(pathToFileURL(path.resolve(file)).href);
  exports.allLoaded = true;
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
