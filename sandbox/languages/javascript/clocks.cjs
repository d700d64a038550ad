// Node counts time from the start of its process. This takes out the time that a pre-started one spent waiting.
"use strict";

const { performance } = require("perf_hooks");

const prototype = Object.getPrototypeOf(performance);
const { now, mark, measure } = prototype;
const { timeOrigin } = performance;
const { uptime } = process;

module.exports = function setBack(waitedMs) {
  const since = () => now.call(performance) - waitedMs;

  process.uptime = () => uptime() - waitedMs / 1000;
  Object.defineProperty(prototype, "timeOrigin", { get: () => timeOrigin + waitedMs });
  Object.assign(prototype, {
    now: since,
    mark(name, options) {
      return mark.call(this, name, { ...options, startTime: options?.startTime ?? since() });
    },
    measure(name, start, end) {
      const options = typeof start === "object" && start !== null ? { ...start } : { start };

      if (options.duration === undefined) {
        options.start ??= 0;
        options.end ??= end ?? since();
      }
      return measure.call(this, name, options);
    },
  });
};

delete require.cache[__filename];
