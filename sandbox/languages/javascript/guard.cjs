// Loaded before each test file, in the process that "node --test" starts for it.
// Node takes any exit with status 0 for success, and lets any code skip a test. This makes it a failure when the
// solution does either. docs/workspaces.md says which files are the solution's.
"use strict";

const fs = require("fs");
const path = require("path");
const { createHook } = require("async_hooks");
const { createRequire } = require("module");
const { fileURLToPath } = require("url");
const { isMainThread } = require("worker_threads");

const HELPER_NAME = /(?<![a-z])(test|spec(?![a-z])|helper|fixture|support)/i;

// Taken now, since tests may mock them.
const { appendFileSync, readFileSync, writeSync } = fs;
const workspace = process.cwd();
const testFile = process.argv[1];
const entry = process.env.RUNMOAT_ENTRY && path.resolve(process.env.RUNMOAT_ENTRY);

// node:test's own object for the test that holds all others. It is undefined in a file that has no tests.
let root;

// Leaves a note for verdict.cjs: "passed" for a success that Node does not report, or "unfinished".
function note(word) {
  appendFileSync("/build/report", `${word}\n`);
}

// The entry point and what it imports, directly or not. Empty if there is none, or it holds the tests.
function solutionFiles() {
  const found = new Set(entry && entry !== testFile ? [entry] : []);

  for (const file of found) {
    for (const [, name] of readFileSync(file, "utf8").matchAll(/\b(?:require|import|from)[\s(]*["'`](\.[^"'`]*)/g)) {
      try {
        found.add(createRequire(file).resolve(name));
      } catch {
        // It names no file, so it was in a comment or a string.
      }
    }
  }
  return found;
}

// The files on the stack, innermost first.
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;

  Object.assign(Error, { prepareStackTrace: (error, sites) => sites, stackTraceLimit: Infinity });
  const names = new Error().stack.map((site) => site.getFileName() ?? "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return names.map((name) => (name.startsWith("file:") ? fileURLToPath(name) : name));
}

// With trustOthers, a module that is not known to be the solution's is taken for a helper, whatever its name.
function isCalledByTests({ trustOthers }) {
  const stack = callers();
  const own = stack.filter((file) => file.startsWith(`${workspace}/`) && !file.includes("/node_modules/"));
  // Node itself exits, for --test-force-exit.
  if (own.length === 0) return stack.some((file) => file.startsWith("node:internal/test_runner/"));

  // What called the test file does not matter: a test's callback may skip.
  const inner = own.includes(testFile) ? own.slice(0, own.indexOf(testFile)) : own;
  const solution = solutionFiles();
  const isHelper = (file) => HELPER_NAME.test(path.relative(workspace, file));
  const trusted = trustOthers && solution.size > 0 && own.includes(testFile);

  return inner.every((file) => !solution.has(file) && (trusted || isHelper(file)));
}

// node:test does not export the class of its tests, but each test is an asynchronous resource, and the root is first.
function guardSkips() {
  const hook = createHook({
    init(id, type, triggerId, resource) {
      if (type !== "Test") return;
      hook.disable();
      root = resource;

      const prototype = Object.getPrototypeOf(root);

      for (const name of ["skip", "todo"]) {
        const original = prototype[name];

        prototype[name] = function (...args) {
          // A module that a test hands its context to is most likely a helper.
          if (isCalledByTests({ trustOthers: true })) return original.apply(this, args);
          throw new Error("The solution skipped this test, which only the tests may do.");
        };
      }
    },
  }).enable();
}

// process.exit ends in process.reallyExit, after the listeners for "exit" have had their say on the status.
// The tests may exit once they have all ended, as some do to close what is still open.
function guardExit() {
  const { reallyExit } = process;

  process.reallyExit = (status) => {
    const tests = root?.subtests ?? [];

    if (tests.some((test) => test.endTime === null) || !isCalledByTests({ trustOthers: false })) {
      note("unfinished");
      writeSync(2, `${new Error("The process exited before the tests had run to their end.").stack}\n`);
      return reallyExit(status || 1);
    }
    // The last results may not have been sent yet.
    if (tests.some((test) => !test.passed && !test.isTodo)) return reallyExit(status || 1);
    if (tests.some(hasPassed)) note("passed");
    return reallyExit(status);
  };

  // A file that throws as it loads has registered no test to fail, and the solution may have a handler that hides it.
  process.on("uncaughtExceptionMonitor", () => root || note("unfinished"));
}

function hasPassed(test) {
  return test.reportedType === "suite" ? test.subtests.some(hasPassed) : test.passed && !test.skipped && !test.isTodo;
}

// A test file may be a plain script of assertions. It counts as a test if some ran and none failed, which V8's
// counts of calls show.
function countBareAssertions() {
  const text = readFileSync(testFile, "utf8");

  if (testFile === entry || text.includes("node:test") || !text.includes("assert")) return;

  const session = new (require("inspector").Session)();

  require("assert");
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true });
  process.on("exit", () =>
    session.post("Profiler.takePreciseCoverage", (error, { result }) => {
      const wasCalled = (url) =>
        result.some((script) => script.url === url && script.functions.some(({ ranges }) => ranges[0].count > 0));

      if (!root && wasCalled("node:assert") && !wasCalled("node:internal/assert/assertion_error")) note("passed");
    }),
  );
}

// Node gives a test file a pipe that never ends as its input. The run's own input is its parent's.
function inheritInput() {
  fs.closeSync(0);
  try {
    fs.openSync(`/proc/${process.ppid}/fd/0`, "r");
  } catch {
    fs.openSync("/dev/null", "r");
  }
}

// The processes and threads that a test starts may load this file too, and are left alone.
if (isMainThread && process.env.NODE_TEST_CONTEXT && entry !== undefined) {
  delete process.env.RUNMOAT_ENTRY;
  inheritInput();
  guardSkips();
  guardExit();
  countBareAssertions();
}
