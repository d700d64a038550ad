// Holds a pre-started Node until the runner has written the program. Loading this file also primes the module loader.
"use strict";

const fs = require("fs");

// Makes this process what it would be had it been started with the job's own entry point, arguments and variables.
function adopt({ entry, args, env }) {
  const Module = require("module");
  const { runMain } = Module;
  const path = require("path").resolve(entry);

  process.argv.splice(1, Infinity, path, ...args);
  for (const variable of env) process.env[variable.split("=", 1)[0]] = variable.slice(variable.indexOf("=") + 1);
  // Node has chosen its file already, and is about to read this property. A bound function adds no frame to a stack.
  Object.defineProperty(Module, "runMain", {
    get() {
      Object.defineProperty(Module, "runMain", { value: runMain, writable: true });
      return runMain.bind(Module, path);
    },
  });
}

if (process.env.RUNMOAT_GATE) {
  const gate = Number(process.env.RUNMOAT_GATE);

  // Child processes and worker threads inherit both, and must not stop here.
  delete process.env.RUNMOAT_GATE;
  process.execArgv.length = 0;
  delete require.cache[__filename];

  // The first console.log would load all this. process.stdout itself is left for the program to open.
  require("net");
  require("tty");
  new console.Console(new (require("stream").Writable)({ write: (text, encoding, done) => done() })).log("%s", 1);

  const setBack = require("./clocks.cjs");

  fs.writeSync(gate, "r");
  const answer = fs.readFileSync(gate, "utf8");
  if (!answer) process.exit(1);
  fs.closeSync(gate);
  if (answer !== "g") adopt(JSON.parse(answer.slice(1)));

  const waited = performance.now();
  setBack(waited);
  require("worker_threads").setEnvironmentData("runmoat:waited", waited);
}
