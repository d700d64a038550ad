// A node:test reporter. Its stream does not end if the process exits early, and then there is no verdict.
"use strict";

module.exports = async function* verdict(events) {
  let passed = 0;
  let failed = 0;

  for await (const { type, data } of events) {
    if (type === "test:fail" && !data.todo) failed++;
    if (type === "test:pass" && !data.skip && !data.todo && data.details.type !== "suite") passed++;
  }
  if (require("./run-tests.cjs").allLoaded) yield `passed=${passed} failed=${failed}`;
};
