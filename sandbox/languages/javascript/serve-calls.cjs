// Loads a solution, and answers calls of its functions on descriptor 3. Usage: serve-calls.cjs ENTRY [ARGUMENT...]
//
// This shares a process with the solution, so nothing that it says is trusted, and it is told no expected value. It
// writes one byte once the solution has loaded, and then a line for each line that it reads. A case's one call comes from
// the worker, and all other requests from stand-ins.cjs, which describes them.
"use strict";

const Module = require("module");
const path = require("path");
const { readLine, writeLine } = require("./channel.cjs");
const { CannotCross, Table } = require("./values.cjs");

const { parse, stringify } = JSON;
const exit = process.exit.bind(process);
const instances = new Map();
let entryExports, evaluateInEntry, lastError;

// A solution need not export its functions, so a line is added to it through which its own names can be read.
function load(entry) {
  const compile = Module.prototype._compile;
  const hook = Symbol.for("runmoat.scope");

  globalThis[hook] = (evaluate) => (evaluateInEntry = evaluate);
  Module.prototype._compile = function (text, ...rest) {
    Module.prototype._compile = compile;
    const line = `globalThis[Symbol.for("${hook.description}")](function () { return eval(arguments[0]); });`;
    return compile.call(this, `${text}\n;${line}`, ...rest);
  };
  entryExports = require(entry);
  delete globalThis[hook];
}

// The name "" is the module's own value. Returns a list of what was found, which is empty if nothing was.
function lookUp(module, name) {
  const exported = module ? require(path.resolve(module)) : entryExports;

  if (name === "") return [exported?.default ?? exported];
  if (Object.hasOwn(Object(exported), name)) return [exported[name]];
  try {
    const found = module ? undefined : evaluateInEntry(name);

    return found === undefined || found === globalThis[name] ? [] : [found];
  } catch {
    return [];
  }
}

// A method is called on an instance that is made with no arguments, unless it is the class's own.
function findFunction({ module, instance = 0 }, name) {
  const [ownerName, method] = name.split(".");
  let [owner] = lookUp(module, ownerName);

  if (!method) return typeof owner === "function" ? owner : undefined;
  if (typeof owner === "function" && !Object.hasOwn(owner, method)) {
    if (!instances.has(instance)) instances.set(instance, new owner());
    owner = instances.get(instance);
  }
  return typeof owner?.[method] === "function" ? owner[method].bind(owner) : undefined;
}

// jsonb writes 1e20 with all its digits. Large whole numbers become BigInts only if a double would change one's digits.
function parseExactly(line) {
  const tokens = /"(?:[^"\\]+|\\.)*"|-?[\d.]+/g;
  const isLarge = (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const survives = (token) =>
    token.replace(/0+$/, "") ===
    Number(token)
      .toExponential()
      .replace(/\.|e.*/g, "");

  if (line.match(tokens).filter(isLarge).every(survives)) return parse(line);

  const mark = `\0${Math.random()}`;
  const marked = line.replace(tokens, (token) => (isLarge(token) ? stringify(mark + token) : token));

  return parse(marked, (key, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

// Keys are put in jsonb's order, so that the worker can compare the two texts as it reads them.
function asJson(value) {
  if (typeof value === "bigint") return String(value);
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) {
    return stringify(value);
  }
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, asJson).join(", ")}]`;
  if (typeof value !== "object") throw new CannotCross(typeof value === "function" ? "a function" : String(value));
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value)))
    throw new CannotCross(`a ${value.constructor?.name}`);

  const keys = Object.keys(value).sort(
    (a, b) => Buffer.byteLength(a) - Buffer.byteLength(b) || Buffer.compare(Buffer.from(a), Buffer.from(b)),
  );
  return `{${keys.map((key) => `${stringify(key)}: ${asJson(value[key])}`).join(", ")}}`;
}

async function answerCase(request) {
  const found = findFunction(request, request.function);

  if (!found) return `!The program does not define the function ${request.function}.`;

  const result = await found(...request.args);

  try {
    return `=${asJson(result)}`;
  } catch (error) {
    const what = error instanceof CannotCross ? error.message : "a value that is circular or too deep";
    return `!It returned ${what}, which cannot cross as JSON, and so cannot equal what was expected.`;
  }
}

function describe(value) {
  try {
    return typeof value === "function" ? ["function"] : ["value", new Table().dump(value)];
  } catch (error) {
    return ["opaque", error.message];
  }
}

function classesOf(error) {
  const names = [];

  for (let each = Object.getPrototypeOf(error); each; each = Object.getPrototypeOf(each))
    names.push(each.constructor.name);
  return names;
}

async function call(request) {
  const table = new Table();
  const args = table.load(request.args);
  const reply = {};
  let result;

  try {
    const found = findFunction(request, request.call);

    if (!found) return { missing: true };
    result = found(...args);
    reply.awaited = result instanceof Promise;
    if (reply.awaited) result = await result;
  } catch (error) {
    lastError = error;
    reply.raised = error instanceof Error ? [classesOf(error), String(error.message)] : [];
    result = error instanceof Error ? undefined : error;
  }
  try {
    return { ...reply, returned: table.dump(result) };
  } catch (error) {
    return { opaque: error.message };
  }
}

async function answer(request) {
  if (request.call !== undefined) return call(request);
  if (request.explain) console.error(lastError);

  const found = (request.describe ?? []).flatMap((name) =>
    lookUp(request.module, name).map((value) => [name, describe(value)]),
  );

  return { names: Object.fromEntries(found) };
}

async function serve() {
  writeLine("");
  for (let line; (line = readLine()) !== null;) {
    if (line.startsWith('{"function"')) {
      writeLine(await answerCase(/\d{16}/.test(line) ? parseExactly(line) : parse(line)));
      break;
    }
    writeLine(stringify(await answer(parse(line))));
  }
  exit(0);
}

process.argv.splice(1, 2, path.resolve(process.argv[2]));
load(process.argv[1]);
serve();
