// Stand-ins for a solution's names, in the tests' sandbox. Every byte from the solution is hostile.
//
// A request and its reply are each a line of JSON:
//
//   {"describe": [NAME...], "module"}               {"names": {NAME: ["function"], ["value", V] or ["opaque", TYPE]}}
//   {"call": NAME, "module", "instance", "args"}    {"returned": V, "raised": [[CLASS...], TEXT], "awaited"},
//                                                   {"opaque": TYPE} or {"missing": true}
//   {"explain": true}                               anything, once it has printed what it last threw
//
// An empty "raised" means that the value itself was thrown. When a call cannot go on, the verdict is given at once, so
// that no `catch` in the tests can hide it.
"use strict";

const { inspect } = require("util");
const { readLine, writeLine } = require("./channel.cjs");
const { CannotCross, Table } = require("./values.cjs");

const MESSAGE_BYTES = 32 << 20;
const ERRORS = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

function short(value) {
  return inspect(value, { breakLength: Infinity, maxArrayLength: 12, maxStringLength: 80, customInspect: false });
}

function errorFrom([classes, text]) {
  const found = classes.map((name) => ERRORS.find((each) => each.name === name)).find(Boolean) ?? Error;

  return new found(String(text));
}

class Solution {
  uses = 0;
  instances = 0;
  namesAsked = 0;

  // The class called className is the one whose methods can be called.
  constructor(giveVerdict, className) {
    Object.assign(this, { giveVerdict, className });
  }

  // Returns what `read` makes of the reply.
  ask(request, read) {
    try {
      writeLine(JSON.stringify(request));
      const line = readLine(MESSAGE_BYTES);

      if (line === null) this.giveVerdict("failed", "The program ended before it had answered.");
      return read(JSON.parse(line));
    } catch {
      return this.giveVerdict(
        "wrong_answer",
        "The program's answer was too large or not a plain value, and cannot cross.",
      );
    }
  }

  // Defines each of these on the holder: a stand-in for a function, or a copy of a plain value.
  define(holder, wanted, module) {
    this.namesAsked += wanted.length;
    this.ask({ describe: wanted, module }, ({ names }) => {
      for (const name of wanted) {
        const [kind, detail] = Object.hasOwn(names, name) ? names[name] : [];
        const why =
          kind === "opaque"
            ? `${name} is a ${String(detail).slice(0, 80)}, which cannot cross.`
            : `The program does not define ${name}.`;
        let property = { get: () => this.giveVerdict("wrong_answer", why) };

        if (kind === "function")
          property = { value: name === this.className ? this.classOf(module) : this.standIn(name, module) };
        if (kind === "value") property = { value: new Table().load(detail) };
        this.uses += kind === "value";
        Object.defineProperty(holder, name, { ...property, configurable: true });
      }
    });
    return holder;
  }

  standIn(name, module, instance = 0) {
    const solution = this;

    return function (...args) {
      if (new.target)
        solution.giveVerdict("wrong_answer", `An instance of ${name} cannot cross: only plain values do.`);
      return solution.call({ call: name, module, instance }, args);
    };
  }

  classOf(module) {
    const solution = this;

    return function () {
      const instance = ++solution.instances;
      const method = (name) => solution.standIn(`${solution.className}.${name}`, module, instance);

      return new Proxy(
        {},
        { get: (target, name) => (typeof name === "string" && name !== "then" ? method(name) : undefined) },
      );
    };
  }

  // What `require` gives for a module of the solution's. allowed lists the names that may be used, if not all may.
  moduleOf(module, allowed) {
    const known = Object.create(null);
    const get = (target, name, proxy) => {
      if (typeof name !== "string" || name === "then" || (allowed && !allowed.includes(name))) return undefined;
      if (name === "default") return proxy;
      return (name in known ? known : this.define(known, [name], module))[name];
    };

    return new Proxy(this.standIn("", module), { get });
  }

  call(request, args) {
    const name = request.call || "the module";
    const table = new Table();

    this.uses++;
    try {
      request.args = table.dump([...args]);
    } catch (error) {
      if (!(error instanceof CannotCross)) throw error;
      // Once the solution has had a say, the argument may be its doing.
      this.giveVerdict(
        this.lastCall || this.namesAsked > 1 ? "wrong_answer" : "checker_error",
        `The tests passed ${name} a ${error.message}, which cannot cross to the solution.`,
      );
    }

    const { result, hasThrown, awaited } = this.ask(request, (reply) => {
      if (reply.missing) this.giveVerdict("wrong_answer", `The program does not define ${name}.`);
      if (reply.opaque) {
        this.giveVerdict(
          "wrong_answer",
          `${name} returned a ${reply.opaque.slice(0, 80)}, which cannot cross: only plain values do.`,
        );
      }

      const value = table.load(reply.returned);

      return {
        result: reply.raised?.length ? errorFrom(reply.raised) : value,
        hasThrown: !!reply.raised,
        awaited: reply.awaited,
      };
    });

    this.lastCall = { name, args, result, hasThrown };
    if (hasThrown) this.lastError = { thrown: result };
    if (awaited) return hasThrown ? Promise.reject(result) : Promise.resolve(result);
    if (hasThrown) throw result;
    return result;
  }

  describeLastCall() {
    if (!this.lastCall) return "";

    const { name, args, result, hasThrown } = this.lastCall;

    return `The last call, ${name}(${args.map(short).join(", ")}), ${hasThrown ? `threw ${result}` : `returned ${short(result)}`}.`;
  }

  showLastError() {
    this.ask({ explain: true }, () => {});
  }
}

module.exports = { Solution };
