// Runs one of a problem's tests, in a sandbox that has none of the solution's code.
//
// Its input is JSON: the source as "tests", the number of the "test" from 0, the solution's "entry" and "modules", and
// perhaps the problem's "function" and "exports". It prints a line {"names"}, which lists all the tests, and then a line
// {"verdict", "reason"}. Source with no test function is one test. The verdict "omitted" leaves a test out of the score.
"use strict";

const assert = require("assert");
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const vm = require("vm");
const { analyze } = require("eslint-scope");
const { countChecks, edit, parse } = require("./checks.cjs");
const { Solution } = require("./stand-ins.cjs");
const { Skip, functions, runTest, tests } = require("./test-list.cjs");

const FILE = path.resolve("problem.test.js");
const MOST_TESTS = 1000;
const OF_A_MODULE = ["require", "module", "exports", "__filename", "__dirname"];

const request = JSON.parse(fs.readFileSync(0, "utf8"));
const text = request.tests.replace(/^\ufeff/, "").replace(/^#!/, "//");
const [owner, method] = (request.function ?? "").split(".");
const solution = new Solution(giveVerdict, method ? owner : "Solution");
const { reallyExit } = process;
const { writeSync } = fs;

function say(line) {
  writeSync(1, `${JSON.stringify(line)}\n`);
}

function giveVerdict(verdict, reason = "") {
  say({ verdict, reason: reason.slice(0, 2000).toWellFormed().replaceAll("\0", " ") });
  reallyExit(0);
}

function placeOf(line) {
  return line ? `Line ${line} of the tests, ${text.split("\n")[line - 1]?.trim().slice(0, 200)}: ` : "";
}

function failIfUnmet({ unmet }) {
  if (unmet.length > 0) giveVerdict("wrong_answer", `${placeOf(unmet[0])}it failed, though the tests went on.`);
}

function fail(error) {
  const place = placeOf(Number(String(error?.stack).split(`${FILE}:`)[1]?.split(/\D/)[0]));
  const what = String(error).replace(/\s+/g, " ").trim().slice(0, 400);

  if (error instanceof Skip) giveVerdict(solution.uses ? "skipped" : "omitted", "The tests skipped it.");
  if (solution.lastError && Object.is(error, solution.lastError.thrown)) {
    solution.showLastError();
    giveVerdict("failed", `${place}the solution threw ${what}.`);
  }
  if (error instanceof Error && error.code === "MODULE_NOT_FOUND") giveVerdict("checker_error", `${place}${what}.`);
  giveVerdict("wrong_answer", `${place}${what}. ${solution.describeLastCall()}`.trim());
}

// The tests run as one function, so an import becomes a call of require, on as many lines.
function importAsRequire(node) {
  const source = `require(${node.source.raw})`;
  const parts = node.specifiers.map(({ type, local, imported }) =>
    type === "ImportSpecifier" ? `${local.name} = ${source}.${imported.name}` : `${local.name} = ${source}`,
  );

  return [
    node.start,
    node.end,
    `${parts.length ? `const ${parts.join(", ")}` : source};${"\n".repeat(node.loc.end.line - node.loc.start.line)}`,
  ];
}

function readNames(tree) {
  const { globalScope } = analyze(tree, {
    ecmaVersion: 2022,
    nodejsScope: true,
    sourceType: tree.sourceType,
    fallback: "iteration",
  });
  const assigned = new Set(globalScope.through.filter((use) => use.isWrite()).map((use) => use.identifier.name));
  const isGiven = (name) => name in globalThis || name in functions || name === "assert" || OF_A_MODULE.includes(name);
  const check = globalScope.childScopes[0].set.get("check");

  return {
    undefinedNames: globalScope.through
      .map((use) => use.identifier.name)
      .filter((name) => !assigned.has(name) && !isGiven(name)),
    hasUncalledCheck: check?.references.every((use) => use.init),
  };
}

// A module of the tests' own, or of the image, comes before one of the solution's.
function requireForTests(name) {
  const real = createRequire(FILE);
  const bare = (file) => path.normalize(file).replace(/(\/index)?\.[cm]?js$/, "");

  if (name === "node:test") return Object.assign(functions.test, functions);
  try {
    return real(name);
  } catch (error) {
    const file = request.modules.find((each) => bare(each) === bare(name));

    if (
      error.code !== "MODULE_NOT_FOUND" ||
      !name.startsWith(".") ||
      !(file || ["main", "solution"].includes(bare(name)))
    )
      throw error;
    return solution.moduleOf(file === request.entry ? undefined : file, request.exports);
  }
}

function parseTests() {
  try {
    return parse(text);
  } catch (error) {
    return giveVerdict("checker_error", `The tests are not JavaScript: ${error.message}.`);
  }
}

// Resolves once nothing that the tests have started is left to do, such as a timer with an assertion in it.
function quiet(promise) {
  let hasEnded = false;

  promise.then(() => (hasEnded = true), fail);
  return new Promise((resolve) =>
    process.once("beforeExit", () => {
      if (!hasEnded) giveVerdict("wrong_answer", "The tests still wait for a promise that will never settle.");
      if (process.exitCode) giveVerdict("wrong_answer", `The tests set the exit code ${process.exitCode}.`);
      setImmediate(resolve);
    }),
  );
}

function endWhole(checks) {
  failIfUnmet(checks);
  if (checks.count) giveVerdict("accepted");
  if (solution.uses) giveVerdict("wrong_answer", "None of the tests' assertions ran.");
  giveVerdict("checker_error", "None of the tests' assertions ran, and they never called the solution.");
}

async function runListed(checks) {
  const listed = tests[request.test];

  if (tests.length > MOST_TESTS) giveVerdict("checker_error", `A problem may have ${MOST_TESTS} tests at most.`);
  say({ names: tests.map((each) => each.name.slice(0, 200).toWellFormed()) });
  if (!listed) giveVerdict("wrong_answer", "The tests no longer have this one.");
  checks.count = solution.uses = 0;
  await quiet(runTest(listed));
  failIfUnmet(checks);
  if (!checks.count && String(listed.run).includes("__runmoatCheck"))
    giveVerdict("wrong_answer", "None of its assertions ran.");
  giveVerdict(checks.count || solution.uses ? "accepted" : "omitted");
}

async function main() {
  const tree = parseTests();
  const { undefinedNames, hasUncalledCheck } = readNames(tree);
  const exported = [...new Set([...(request.exports ?? undefinedNames), owner])].filter(Boolean);
  const checks = countChecks(tree, text, true);
  const imports = tree.body.filter((node) => node.type === "ImportDeclaration").map(importAsRequire);
  const ending = request.function && hasUncalledCheck ? "await check(arguments[5]);" : ""; // as in HumanEval
  const body = `return (async () => {${edit(text, [...checks.edits, ...imports])}\n;${ending}})();`;

  if (undefinedNames.includes("expect") && !request.exports?.includes("expect") && owner !== "expect")
    giveVerdict("checker_error", "The tests use expect, as Jest's do, which is not supported. Use assert.");
  if (checks.written.size === 0) giveVerdict("checker_error", "The tests have no real assertion.");
  if (exported.length === 0 && !/["'`]\.\.?\//.test(text)) {
    giveVerdict("checker_error", "The tests use nothing of the solution's. Name its function in the problem.");
  }
  process.stdout.write = () => true;
  console.assert = (claim, message) => assert.ok(claim, String(message ?? "console.assert failed"));
  process.exit = (code = process.exitCode) =>
    code || tests.length > 0
      ? giveVerdict("wrong_answer", `The tests exited early, with code ${code ?? 0}.`)
      : endWhole(checks);
  process.on("uncaughtException", fail).on("unhandledRejection", fail);

  const given = solution.define({ __proto__: null, assert, ...functions }, exported);
  const run = vm.compileFunction(body, OF_A_MODULE, { filename: FILE, contextExtensions: [given] });
  const module = { exports: {} };

  requireForTests.main = module;
  await quiet(
    run(requireForTests, module, module.exports, FILE, path.dirname(FILE), solution.standIn(request.function)),
  );
  return tests.length > 0 ? runListed(checks) : endWhole(checks);
}

main().catch(fail);
