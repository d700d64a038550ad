// Holds a pre-started Node until the runner has written the program. Loading this file also primes the module loader.
"use strict";

const fs = require("fs");

if (process.env.RUNMOAT_GATE) {
  const gate = Number(process.env.RUNMOAT_GATE);
  const answer = Buffer.alloc(1);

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
  if (fs.readSync(gate, answer) !== 1) process.exit(1);
  fs.closeSync(gate);

  const waited = performance.now();
  setBack(waited);
  require("worker_threads").setEnvironmentData("runmoat:waited", waited);
}
