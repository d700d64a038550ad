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
const rows = [];

function addRow(verdict, milliseconds, ...texts) {
  rows.push(
    [verdict, milliseconds, ...texts.map((text) => String(text).replace(/\s+/g, " ").slice(0, 500))].join("\t"),
  );
}

function writeVerdict() {
  const notes = fs.readFileSync(REPORT, "utf8").split("\n");

  for (const note of notes.filter((each) => each.startsWith("passed "))) {
    passed++;
    addRow("accepted", "", note.slice("passed ".length));
  }
  if (MUST_RUN && !notes.includes("must-run passed")) {
    if (!failed) console.error(`The tests of ${path.basename(MUST_RUN)} must run, but none has passed.`);
    passed = 0;
  }
  fs.writeFileSync(
    REPORT,
    notes.includes("unfinished") ? "" : [`passed=${passed} failed=${failed}`, ...rows].join("\n"),
  );
}

// Node reports a file that has no tests, and merely exits 0, as a test that is named after the file.
function isRealTest({ name, file, skip, todo, details }) {
  return skip === undefined && todo === undefined && details.type !== "suite" && name !== file;
}

function addTest(type, data) {
  const { name, file, skip, todo, details } = data;
  const isSkipped = skip !== undefined || todo !== undefined;
  const verdict = isSkipped ? "skipped" : type === "test:pass" ? "accepted" : name === file ? "failed" : "wrong_answer";

  if (details.type === "suite" || (verdict === "accepted" && name === file)) return;
  addRow(
    verdict,
    Math.round(details.duration_ms),
    name === file ? path.relative(".", file) : name,
    details.error?.message ?? "",
  );
}

module.exports = new Transform({
  writableObjectMode: true,
  transform({ type, data }, encoding, done) {
    if (type === "test:pass" || type === "test:fail") addTest(type, data);
    if (type === "test:fail" && !data.todo) failed++;
    if (type === "test:pass" && isRealTest(data)) passed++;
    // The plan of the whole run comes last, and is of no file. With --test-force-exit, the stream never ends.
    if (type === "test:plan" && data.nesting === 0 && !data.file) writeVerdict();
    done();
  },
});
