// A node:test reporter that prints nothing, and writes the verdict to /build/report once every file has ended.
// Until then, that file holds the notes that guard.cjs has left from each test file's process.
"use strict";

const fs = require("fs");
const path = require("path");
const { Transform } = require("stream");

const REPORT = "/build/report";
// The file of run-tests.sh's --must-run, or empty.
const MUST_RUN = process.env.RUNMOAT_MUST_RUN;

let passed = 0;
let failed = 0;

function writeVerdict() {
  const notes = fs.readFileSync(REPORT, "utf8").split("\n");

  passed += notes.filter((note) => note === "passed").length;
  if (MUST_RUN && !notes.includes("must-run passed")) {
    if (!failed) console.error(`The tests of ${path.basename(MUST_RUN)} must run, but none has passed.`);
    passed = 0;
  }
  fs.writeFileSync(REPORT, notes.includes("unfinished") ? "" : `passed=${passed} failed=${failed}`);
}

// Node reports a file that has no tests, and merely exits 0, as a test that is named after the file.
function isRealTest({ name, file, skip, todo, details }) {
  return skip === undefined && todo === undefined && details.type !== "suite" && name !== file;
}

module.exports = new Transform({
  writableObjectMode: true,
  transform({ type, data }, encoding, done) {
    if (type === "test:fail" && !data.todo) failed++;
    if (type === "test:pass" && isRealTest(data)) passed++;
    // The plan of the whole run comes last, and is of no file. With --test-force-exit, the stream never ends.
    if (type === "test:plan" && data.nesting === 0 && !data.file) writeVerdict();
    done();
  },
});
