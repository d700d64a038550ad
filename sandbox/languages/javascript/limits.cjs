// Loaded into every Node process and worker thread. It has "os" report the run's cores and memory, and not the host's.
"use strict";

const os = require("os");

const cores = Number(process.env.RUNMOAT_CORES);
const memory = Number(process.env.RUNMOAT_MEMORY_MB) * 2 ** 20;

if (cores > 0 && memory > 0) {
  const { cpus } = os;
  const freemem = () => Math.max(0, memory - process.memoryUsage.rss());

  os.availableParallelism = () => cores;
  os.cpus = () => cpus().slice(0, cores);
  os.totalmem = () => memory;
  os.freemem = freemem;
}

// A checker's exit code is its verdict, so an uncaught exception must not give the usual 1.
if (process.env.RUNMOAT_CRASH_CODE) {
  process.on("uncaughtException", (error) => {
    console.error(error);
    process.exit(Number(process.env.RUNMOAT_CRASH_CODE));
  });
}

// A thread has its process's clocks. gate.cjs says how far to set them back. Only a thread has chdir disabled, and
// asking that is cheaper than loading the module.
const waited = process.chdir.disabled && require("worker_threads").getEnvironmentData("runmoat:waited");
if (waited) require("./clocks.cjs")(waited);

delete require.cache[__filename];
