// What a problem's tests get in place of node:test: its usual functions, which only list the tests. judge-tests.cjs then
// runs one of them, as node:test cannot be asked to.
"use strict";

const assert = require("assert");

class Skip extends Error {}

const tests = [];
let suites = [{ name: "", options: {}, before: [], beforeEach: [], afterEach: [], after: [] }];

function readArguments(args, more) {
  const run = args.find((each) => typeof each === "function");
  const options = { ...args.find((each) => typeof each === "object"), ...more };

  return { name: typeof args[0] === "string" ? args[0] : run?.name || "test", options, run };
}

function withVariants(register) {
  const variant =
    (more) =>
    (...args) =>
      register(readArguments(args, more));

  return Object.assign(variant({}), {
    skip: variant({ skip: true }),
    todo: variant({ todo: true }),
    only: variant({}),
  });
}

const test = withVariants((given) => {
  tests.push({ ...given, suites, name: [...suites.slice(1), given].map((each) => each.name).join(" > ") });
  return Promise.resolve();
});

const describe = withVariants((given) => {
  const outer = suites;

  suites = [...outer, { ...given, before: [], beforeEach: [], afterEach: [], after: [] }];
  given.run?.();
  suites = outer;
});

// A subtest is a part of its test.
async function runOne({ name, options, run }) {
  const skip = (why) => Promise.reject(new Skip(why));
  const parts = [];
  const afterwards = [];
  const keep = (part) => (part.catch(() => {}), parts.push(part), part);
  const context = {
    name,
    assert,
    diagnostic() {},
    after: (hook) => afterwards.push(hook),
    skip: (why) => void keep(skip(why)),
    todo: (why) => void keep(skip(why)),
    test: (...args) =>
      keep(runOne(readArguments(args)).catch((error) => error instanceof Skip || Promise.reject(error))),
  };

  if (!run || options.skip || options.todo) await skip();
  if (run.length < 2) await run(context);
  else await new Promise((resolve, reject) => run(context, (error) => (error ? reject(error) : resolve())));
  for (const part of parts) await part;
  for (const hook of afterwards) await hook();
}

async function runTest(listed) {
  const hooks = (kind) => listed.suites.flatMap((suite) => suite[kind]);

  for (const hook of [...hooks("before"), ...hooks("beforeEach")]) await hook();
  await runOne({
    ...listed,
    options: Object.assign({}, ...listed.suites.map((suite) => suite.options), listed.options),
  });
  for (const hook of [...hooks("afterEach").reverse(), ...hooks("after").reverse()]) await hook();
}

const functions = { test, it: test, describe, suite: describe };

for (const kind of ["before", "beforeEach", "afterEach", "after"])
  functions[kind] = (hook) => suites.at(-1)[kind].push(hook);

module.exports = { Skip, functions, runTest, tests };
