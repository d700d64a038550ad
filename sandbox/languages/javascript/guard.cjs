// Loaded before each test file, in the process that "node --test" starts for it.
// Node takes any exit with status 0 for success, and lets any code skip a test. This makes it a failure when the
// solution does either. Only test files, installed packages and files under test/ or tests/ may.
"use strict";

const fs = require("fs");
const path = require("path");
const { createHook } = require("async_hooks");
const { createRequire } = require("module");
const { fileURLToPath } = require("url");
const { promiseHooks } = require("v8");
const { isMainThread } = require("worker_threads");

const TESTS_PATH = /(^|\/)(tests?\/.*|tests?|test-[^/]+|[^/]+[-_.]test|[^/]+\.spec)\.[cm]?js$/;
// The ways in which a script without node:test can fail by itself.
const FAILURE = /\bthrow\b|\bprocess\.exit(Code\s*=|\(\s*[^0)\s])/g;
// What looks like a call of node:assert, by whatever name it was imported.
const ASSERTION = /\b(assert[\w.]*|\w*[eE]qual|ok|throws|rejects)\s*\(/g;

// Taken now, since tests may mock them.
const { appendFileSync, readFileSync, writeSync } = fs;
const workspace = process.cwd();
const testFile = process.argv[1];
const entry = process.env.RUNMOAT_ENTRY && path.resolve(process.env.RUNMOAT_ENTRY);
const mustRun = process.env.RUNMOAT_MUST_RUN === testFile;

// node:test's own object for the test that holds all others. It is undefined in a file that has no tests.
let root;

// Leaves a note for verdict.cjs: "passed FILE" for a success that Node does not report, "must-run passed" for
// one in the file of run-tests.sh's --must-run, or "unfinished".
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

function toPath(name) {
  return name.startsWith("file:") ? fileURLToPath(name) : name;
}

// The files on the stack, innermost first. Built-in functions have an empty name.
function callers(limit = Infinity) {
  const { prepareStackTrace, stackTraceLimit } = Error;

  Object.assign(Error, { prepareStackTrace: (error, sites) => sites, stackTraceLimit: limit });
  const names = new Error().stack.map((site) => site.getFileName() ?? "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return names.map(toPath);
}

function hasTestsPath(file) {
  return TESTS_PATH.test(path.relative(workspace, file));
}

function isCalledByTests() {
  const stack = callers();
  const own = stack.filter((file) => file.startsWith(`${workspace}/`) && !file.includes("/node_modules/"));
  // Node itself exits, for --test-force-exit.
  if (own.length === 0) return stack.some((file) => file.startsWith("node:internal/test_runner/"));

  // What called the test file does not matter: a test's callback may skip.
  const inner = own.includes(testFile) ? own.slice(0, own.indexOf(testFile)) : own;
  const solution = solutionFiles();

  return inner.every((file) => !solution.has(file) && hasTestsPath(file));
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
          if (isCalledByTests()) return original.apply(this, args);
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

    if (tests.some((test) => test.endTime === null) || !isCalledByTests()) {
      note("unfinished");
      writeSync(2, `${new Error("The process exited before the tests had run to their end.").stack}\n`);
      return reallyExit(status || 1);
    }
    // The last results may not have been sent yet.
    if (tests.some((test) => !test.passed && !test.isTodo)) return reallyExit(status || 1);
    if (tests.some(hasPassed)) note(`passed ${path.relative(workspace, testFile)}`);
    return reallyExit(status);
  };

  // A file that throws as it loads has registered no test to fail, and the solution may have a handler that hides it.
  process.on("uncaughtExceptionMonitor", () => root || note("unfinished"));
}

function hasPassed(test) {
  return test.reportedType === "suite" ? test.subtests.some(hasPassed) : test.passed && !test.skipped && !test.isTodo;
}

// Tests that the solution registers in this process do not count.
function notePassOfMustRun() {
  process.on("exit", () => {
    const solution = solutionFiles();
    const isOwn = (test) => !solution.has(toPath(test.loc?.file ?? ""));

    if (root?.subtests.filter(isOwn).some(hasPassed)) note("must-run passed");
  });
}

// A `script` below is V8's coverage of one file. Its ranges of text say how often each ran, the outer ones first.
function textOf(script) {
  return readFileSync(toPath(script.url), "utf8");
}

function innermost(ranges, offset) {
  return ranges.findLast((range) => range.startOffset <= offset && offset < range.endOffset) ?? ranges[0];
}

function hasRun(script, offset) {
  const ranges = script.functions.flatMap((each) => each.ranges);

  return innermost(ranges, offset).count > 0;
}

// For each assertion in a script, whether it has run.
function assertionsReached(script) {
  return [...textOf(script).matchAll(ASSERTION)].map(({ index }) => hasRun(script, index));
}

// For each throw or failing exit in a script, whether the program came as far as deciding on it. With a right solution
// the throw itself never runs, so this looks at the "if" before it, or else at the function that holds it.
function throwsReached(script) {
  const text = textOf(script);
  const functions = script.functions.map((each) => each.ranges[0]);
  const conditions = [...text.matchAll(/\bif\s*\(/g)].map(({ index }) => index);

  return [...text.matchAll(FAILURE)].map(({ index }) => {
    const holder = innermost(functions, index);
    const condition = conditions.findLast((at) => at < index);

    if (condition !== undefined && innermost(functions, condition) === holder) return hasRun(script, condition);
    // A function that does nothing but fail, as in `ok || fail()`, is rightly never called.
    return holder.count > 0 || /^[^{]*\{\s*$/.test(text.slice(holder.startOffset, index));
  });
}

// Node exits with status 0 when nothing is left to do, even if the test file still awaits a promise of the solution's.
// Returns the promises that the test file waits for. Each look at the stack takes time, so it stops after many.
function watchWaiting() {
  const waiting = new Set();
  let looksLeft = 20000;
  const stop = promiseHooks.onInit((promise, parent) => {
    if (!parent) return;
    if (callers(6).find((file) => file.startsWith(`${workspace}/`)) === testFile) waiting.add(promise);
    if (--looksLeft === 0) stop();
  });

  promiseHooks.onSettled((promise) => waiting.delete(promise));
  return waiting;
}

function namesOfCalled(coverage, url) {
  const functions = coverage.find((script) => script.url === url)?.functions ?? [];

  return functions.filter((each) => each.ranges[0].count > 0).map((each) => each.functionName);
}

// Whether the test file has checked anything: with node:assert, a throw of its own, or one in a helper or a package.
function hasChecked(coverage, own) {
  const asserted = namesOfCalled(coverage, "node:assert");
  const expectsErrors = asserted.includes("throws") || asserted.includes("rejects");

  // An assertion has failed, and something has caught the error.
  if (!expectsErrors && namesOfCalled(coverage, "node:internal/assert/assertion_error").length > 0) return false;
  if (throwsReached(own).includes(true)) return true;

  const assertions = assertionsReached(own);

  // Whatever assertions have run were the solution's.
  if (assertions.length > 0 && !assertions.includes(true)) return false;

  const solution = solutionFiles();
  const mayCheck = (file) => file.startsWith(`${workspace}/`) || file.startsWith("/node_modules/");

  return coverage.some((script) => {
    const file = toPath(script.url);

    if (!mayCheck(file) || solution.has(file) || !fs.existsSync(file)) return false;
    return (asserted.length > 0 && textOf(script).includes("assert")) || throwsReached(script).includes(true);
  });
}

function judgeScript(coverage, isWaiting) {
  const own = coverage.find((script) => toPath(script.url) === testFile);

  if (!own) return;
  if (isWaiting && [...throwsReached(own), ...assertionsReached(own)].includes(false)) {
    note("unfinished");
    writeSync(2, "The test file still waits for a promise that will never settle.\n");
  } else if (hasChecked(coverage, own)) {
    note(`passed ${path.relative(workspace, testFile)}`);
    if (mustRun) note("must-run passed");
  }
}

// A test file may be a plain script. It counts as one test if it has checked something, and has ended with status 0.
function watchScript() {
  if (testFile === entry && !hasTestsPath(testFile)) return;
  if (/(\brequire|\bimport|\bfrom)[\s(]*["'`]node:test["'`]/.test(readFileSync(testFile, "utf8"))) return;

  const session = new (require("inspector").Session)();
  const waiting = watchWaiting();
  let ranOutOfWork = false;

  require("assert");
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  // A handler of the solution's would hide the failure of an asynchronous check. With no other, the process must fail.
  process.on("unhandledRejection", (error) => {
    if (process.listenerCount("unhandledRejection") === 1) throw error;
    if (!root) note("unfinished");
  });
  process.on("beforeExit", () => (ranOutOfWork = true));
  process.on("exit", (status) => {
    if (root || status !== 0) return;
    session.post("Profiler.takePreciseCoverage", (error, { result }) =>
      judgeScript(result, ranOutOfWork && waiting.size > 0),
    );
  });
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
  watchScript();
  if (mustRun) notePassOfMustRun();
}
