// Counts the assertions that really run, by putting a call before each one in a file's text. Lines keep their numbers.
"use strict";

const acorn = require("acorn");

const HOOK = "__runmoatCheck";
const CATCH_HOOK = "__runmoatCatch";
const LIBRARY = /^((node:)?assert(\/strict)?|chai|expect)$/;
const CHECKER_NAME = /assert|check|expect|test/i;

// Takes a script or a module.
function parse(text) {
  const options = { ecmaVersion: "latest", locations: true, ranges: true, allowHashBang: true };

  try {
    return acorn.parse(text, { ...options, allowReturnOutsideFunction: true });
  } catch (scriptError) {
    try {
      return acorn.parse(text, { ...options, sourceType: "module" });
    } catch (moduleError) {
      throw moduleError.pos > scriptError.pos ? moduleError : scriptError;
    }
  }
}

// Yields each node with the list of those that hold it.
function* walk(node, holders = []) {
  yield [node, holders];
  for (const child of Object.values(node).flat()) {
    if (typeof child?.type === "string") yield* walk(child, [...holders, node]);
  }
}

function has(node, test) {
  for (const [each] of walk(node)) if (test(each)) return true;
  return false;
}

// What a chain of members and calls begins with, and the names along it.
function chainOf(node) {
  if (node.type === "MemberExpression") return [...chainOf(node.object), node.property.name];
  if (node.type === "AwaitExpression") return chainOf(node.argument);
  if (node.type === "ImportExpression") return [{ library: node.source.value }];
  if (node.type !== "CallExpression") return [node.name];
  return node.callee.name === "require" ? [{ library: node.arguments[0]?.value }] : chainOf(node.callee);
}

// The variables that hold an assertion library, or one of its functions.
function libraryNames(tree, given) {
  const names = new Set(given);
  const add = (pattern) => has(pattern, (node) => node.type === "Identifier" && !names.add(node.name));

  for (const [node] of walk(tree)) {
    const [root] = node.type === "VariableDeclarator" && node.init ? chainOf(node.init) : [];

    if (node.type === "ImportDeclaration" && LIBRARY.test(node.source.value))
      node.specifiers.forEach((each) => add(each.local));
    if (LIBRARY.test(root?.library) || names.has(root)) add(node.id);
  }
  return names;
}

// Whether these come out the same whatever the program does.
function isVacuous(claims, text) {
  const [first, second] = claims.map((claim) => text.slice(claim.start, claim.end));

  return (
    !claims.some((claim) => has(claim, (node) => node.type === "Identifier")) ||
    /\|\|\s*true$/.test(first) ||
    (first === second && /^\w+$/.test(first))
  );
}

function fails(statement) {
  if (statement?.type === "BlockStatement") return statement.body.some(fails);
  if (statement?.type !== "ExpressionStatement") return statement?.type === "ThrowStatement";
  return has(statement, (node) => ["exit", "exitCode", "fail"].includes(node.property?.name));
}

// In a problem's tests `if (…) throw` is an assertion anywhere, and so is console.assert. In a program the first is more
// often a guard, and the second cannot fail.
function findAssertions(tree, text, areTests) {
  const names = libraryNames(tree, areTests ? ["assert"] : []);
  const found = [];

  for (const [node, holders] of walk(tree)) {
    if (node.type === "CallExpression" && node.callee.name !== "require") {
      const [root, member] = chainOf(node.callee);
      const isOfTest = member === "assert" && (root === "console" ? areTests : root === "t");

      if ((names.has(root) || LIBRARY.test(root?.library) || isOfTest) && !isVacuous(node.arguments, text))
        found.push(node);
    } else if (node.type === "IfStatement" && (fails(node.consequent) || fails(node.alternate))) {
      const functions = holders.filter((holder) => holder.type.includes("Function"));
      const isInChecker = holders.some((holder) => CHECKER_NAME.test(holder.id?.name ?? holder.callee?.name ?? ""));

      if ((areTests || functions.length === 0 || isInChecker) && !isVacuous([node.test], text)) found.push(node.test);
    } else if (node.type === "TryStatement" && areTests && node.block.body.some(fails)) {
      found.push(node.block);
    }
  }
  return found;
}

// Applies edits, each [start, end, text], that do not overlap.
function edit(text, edits) {
  let at = 0;
  let edited = "";

  for (const [start, end, replacement] of edits.toSorted((a, b) => a[0] - b[0])) {
    edited += text.slice(at, start) + replacement;
    at = end;
  }
  return edited + text.slice(at);
}

// Edits for each `catch`. One that has an assertion of its own, or that is meant to be reached, excuses what it caught.
// Any other hides a failure, if there are assertions in its `try`.
function catchEdits(tree, assertions) {
  const asserts = (block) => has(block, (node) => assertions.includes(node));

  return [...walk(tree)].flatMap(([{ type, block, handler }]) => {
    if (type !== "TryStatement" || !handler) return [];

    const excuses = asserts(handler) || assertions.includes(block);
    const at = handler.body.start + 1;

    return excuses || asserts(block) ? [[at, at, `${CATCH_HOOK}(${excuses ? 0 : block.loc.start.line});`]] : [];
  });
}

// Returns the lines that have assertions, those that have run so far, those that began and did not hold, and the edits
// that make them say so.
function countChecks(tree, text, areTests) {
  const assertions = findAssertions(tree, text, areTests);
  const checks = { written: new Set(), reached: new Set(), unmet: [], count: 0, edits: [] };

  if (areTests) checks.edits = catchEdits(tree, assertions);
  for (const node of assertions) {
    const call = `${HOOK}(${node.loc.start.line})`;

    checks.written.add(node.loc.start.line);
    // The text must not begin with a bracket, which would join it to a line before it that has no semicolon.
    if (node.type === "BlockStatement") checks.edits.push([node.start + 1, node.start + 1, `${call}();`]);
    else checks.edits.push([node.start, node.start, `${call}(`], [node.end, node.end, ")"]);
  }
  Object.defineProperty(globalThis, CATCH_HOOK, {
    value: (line) => (line ? checks.unmet.push(line) : checks.unmet.pop()),
  });
  Object.defineProperty(globalThis, HOOK, {
    value(line) {
      const depth = checks.unmet.push(line) - 1;

      checks.reached.add(line);
      checks.count++;
      // One that holds also settles those that failed within it, as in assert.throws.
      return (value) => (checks.unmet.splice(depth), value);
    },
  });
  return checks;
}

module.exports = { countChecks, edit, parse };
