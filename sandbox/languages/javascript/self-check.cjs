// The option --self-check of mode "test". Loaded before the entry point, it makes each assertion of that a test.
"use strict";

const fs = require("fs");
const Module = require("module");
const { pathToFileURL } = require("url");
const { countChecks, edit, parse } = require("./checks.cjs");

const { writeFileSync } = fs;
const entry = process.argv[1];

// Has Node run this text in place of the entry point's own.
function substitute(text, isModule) {
  const compile = Module.prototype._compile;
  const hook = `export const load = async (url, context, next) => ({
    ...(await next(url, context)), ...(url === ${JSON.stringify(pathToFileURL(entry))} && { source: ${JSON.stringify(text)} }) });`;

  if (isModule) Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
  Module.prototype._compile = function (own, name, ...rest) {
    return compile.call(this, name === entry ? text : own, name, ...rest);
  };
}

function watch(checks) {
  let stack = "";
  let ranOutOfWork = false;

  process.on("uncaughtExceptionMonitor", (error) => (stack = String(error?.stack)));
  process.on("beforeExit", () => (ranOutOfWork = true));
  process.on("exit", (status) => {
    const rows = [...checks.reached].map(
      (line) => `${stack.includes(`${entry}:${line}:`) ? "wrong_answer" : "accepted"}\t\tline ${line}`,
    );
    const passed = rows.filter((row) => row.startsWith("accepted")).length;

    // An exit may end a program, but not cut it short of assertions that it has further down.
    if (status || ranOutOfWork || Math.max(0, ...checks.written) <= Math.max(0, ...checks.reached)) {
      writeFileSync("/build/report", [`passed=${passed} failed=${status ? 1 : 0}`, ...rows].join("\n"));
    }
  });
}

function begin() {
  const text = fs.readFileSync(entry, "utf8");
  let tree;

  try {
    tree = parse(text);
  } catch {
    return; // Node says what is wrong with it
  }

  const checks = countChecks(tree, text, false);

  substitute(edit(text, checks.edits), tree.sourceType === "module" || entry.endsWith(".mjs"));
  watch(checks);
}

// The processes and threads that it starts are left alone.
if (require("worker_threads").isMainThread) {
  process.execArgv.length = 0;
  begin();
}
