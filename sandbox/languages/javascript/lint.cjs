// Lints files with ESLint's recommended rules. Usage: lint.cjs FILE...
// Debian's ESLint stops at ES2020, so it is given the Acorn that Node itself uses as its parser.
"use strict";

const fs = require("fs");
const acorn = require("acorn");
const { Linter } = require("eslint");
const { KEYS } = require("eslint-visitor-keys");

const TOKEN_TYPES = {
  name: "Identifier",
  num: "Numeric",
  string: "String",
  regexp: "RegularExpression",
  template: "Template",
};

function parseAs(code, sourceType) {
  const tokens = [];
  const comments = [];
  const ast = acorn.parse(code, {
    ecmaVersion: "latest",
    sourceType,
    allowReturnOutsideFunction: sourceType === "script",
    ranges: true,
    locations: true,
    onToken: tokens,
    onComment: comments,
  });

  ast.comments = comments;
  ast.tokens = tokens
    .filter((token) => token.end > token.start)
    .map(({ type, start, end, range, loc }) => ({
      type: type.keyword ? "Keyword" : TOKEN_TYPES[type.label] || "Punctuator",
      value: code.slice(start, end),
      range,
      loc,
    }));
  return ast;
}

function parse(code) {
  try {
    return parseAs(code, "script");
  } catch (asScript) {
    try {
      return parseAs(code, "module");
    } catch (asModule) {
      const further = asModule.pos > asScript.pos ? asModule : asScript;

      throw Object.assign(further, { lineNumber: further.loc.line, column: further.loc.column + 1 });
    }
  }
}

const linter = new Linter();
const recommended = [...linter.getRules()].filter(([, rule]) => rule.meta.docs.recommended).map(([name]) => name);
const config = {
  parser: "acorn",
  parserOptions: { ecmaVersion: 2020, sourceType: "module" },
  env: { node: true, es6: true },
  globals: Object.fromEntries(Object.getOwnPropertyNames(global).map((name) => [name, "readonly"])),
  rules: {
    ...Object.fromEntries(recommended.map((name) => [name, "error"])),
    "no-redeclare": ["error", { builtinGlobals: false }],
    "require-atomic-updates": "off",
  },
};

// A class field's name is no use of a variable.
linter.defineParser("acorn", {
  parseForESLint: (code) => ({ ast: parse(code), visitorKeys: { ...KEYS, PropertyDefinition: ["value"] } }),
});
for (const file of process.argv.slice(2)) {
  for (const { line, column, message, ruleId } of linter.verify(fs.readFileSync(file, "utf8"), config)) {
    console.log(`${file}:${line}:${column}: error: ${message} [${ruleId || "syntax"}]`);
    process.exitCode = 1;
  }
}
