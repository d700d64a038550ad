// Turns a cell into scripts in which its top-level names are globals, so that they last and can be declared again.
// Every line keeps its number.
"use strict";

const acorn = require("/usr/share/nodejs/acorn");

const OPTIONS = { ecmaVersion: "latest", allowAwaitOutsideFunction: true, allowImportExportEverywhere: true };
const HAS_OWN_SCOPE = /Function|StaticBlock/;

function childrenOf(node) {
  return Object.values(node)
    .flat()
    .filter((value) => typeof value?.type === "string");
}

function namesIn(pattern) {
  if (pattern.type === "Identifier") return [pattern.name];
  const parts = pattern.elements ?? pattern.properties ?? [pattern.value ?? pattern.left ?? pattern.argument];

  return parts.filter(Boolean).flatMap(namesIn);
}

const blanked = (text) => text.replace(/[^\r\n\u2028\u2029]/g, " ");

// Changes to a text, by positions in the original. Those at one position apply in the order in which they were made.
class Edits {
  constructor(text) {
    this.text = text;
    this.list = [];
  }

  insert(at, text) {
    this.list.push({ start: at, end: at, text });
  }

  // What it replaces leaves its line breaks, and as many of its columns as there is room for.
  replace(start, end, text = "") {
    const old = blanked(this.text.slice(start, end));

    this.list.push({ start, end, text: text + old.slice(Math.min(text.length, old.search(/[^ ]|$/))) });
  }

  apply(from = 0, to = this.text.length) {
    let result = "";

    for (const edit of this.list.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      result += this.text.slice(from, edit.start) + edit.text;
      from = edit.end;
    }
    return result + this.text.slice(from, to);
  }
}

class Rewriter {
  constructor(source) {
    this.edits = new Edits(source);
    this.names = [];
  }

  // "const a = 1, b" becomes an expression that assigns to the globals.
  declare(node, parent) {
    const isLoopVariable = parent.left === node;
    const last = node.declarations.at(-1);

    this.names.push(...node.declarations.flatMap((declarator) => namesIn(declarator.id)));
    this.edits.replace(node.start, node.declarations[0].start, isLoopVariable ? "" : "!(");
    for (const declarator of node.declarations) {
      this.visit(declarator, node, true);
      if (!declarator.init && node.kind === "let") this.edits.insert(declarator.end, " = void 0");
    }
    if (!isLoopVariable) this.edits.insert(last.end, parent.init === node || last.end < node.end ? ")" : ");");
  }

  wrap(node, parent, helper) {
    this.edits.insert(node.start, ` $cell.${helper}((`);
    this.visit(node, parent, true);
    this.edits.insert(node.end, "))");
  }

  // isOwn says that the node is the cell's own code, and not that of a function in it.
  visit(node, parent, isOwn) {
    if (node.type === "ImportExpression") this.edits.replace(node.start, node.start + "import".length, "$cell.load");
    if (node.meta?.name === "import") return this.edits.replace(node.start, node.end, "$cell.meta");
    if (isOwn && node.type === "VariableDeclaration" && node.kind === "var") return this.declare(node, parent);
    for (const child of childrenOf(node)) {
      if (isOwn && node.type === "AwaitExpression") this.wrap(child, node, "wait");
      else if (isOwn && node.await && child === node.right) this.wrap(child, node, "each");
      else this.visit(child, node, isOwn && !HAS_OWN_SCOPE.test(node.type));
    }
  }

  import(node) {
    const assignments = node.specifiers.map(({ type, local, imported }) => {
      const name = JSON.stringify(imported?.name ?? imported?.value ?? "default");

      this.names.push(local.name);
      return `${local.name} = ${type === "ImportNamespaceSpecifier" ? "$cell.module" : `$cell.exported(${name})`};`;
    });

    this.edits.replace(
      node.start,
      node.end,
      `$cell.module = await $cell.wait($cell.load(${node.source.raw})); ${assignments.join(" ")}`,
    );
  }

  statement(node, parent, isLast) {
    if (node.type === "ImportDeclaration") return this.import(node);
    if (node.type === "VariableDeclaration") return this.declare(node, parent);
    if (node.type === "ClassDeclaration" && node.id) {
      this.names.push(node.id.name);
      this.edits.insert(node.start, `${node.id.name} = `);
      this.visit(node, parent, true);
      this.edits.insert(node.end, ";");
    } else if (isLast && node.type === "ExpressionStatement") {
      this.edits.insert(node.start, "return $cell.wait((");
      this.visit(node, parent, true);
      this.edits.insert(node.end - (this.edits.text[node.end - 1] === ";"), "))");
    } else {
      this.visit(node, parent, true);
    }
  }
}

// Returns the names to make globals; a script that declares the cell's functions; and the body of an async function that
// does the rest. Both scripts use a global "$cell". Throws acorn's SyntaxError.
function rewrite(source) {
  const program = acorn.parse(source, OPTIONS);
  const body = new Rewriter(source);
  let functions = "";
  let end = 0;

  body.edits.replace(0, source.match(/^#!.*|/)[0].length);
  for (const [place, outer] of program.body.entries()) {
    const node = (outer.type === "ExportNamedDeclaration" && outer.declaration) || outer;

    // The semicolon keeps the rewritten statement apart from one before it that has none.
    if (place > 0) body.edits.insert(program.body[place - 1].end, ";");
    if (node.type === "FunctionDeclaration") {
      const declaration = new Rewriter(source);

      declaration.visit(node, program, false);
      functions += blanked(source.slice(end, node.start)) + declaration.edits.apply(node.start, node.end);
      end = node.end;
      body.names.push(node.id.name);
      body.edits.replace(outer.start, outer.end);
    } else {
      if (outer !== node) body.edits.replace(outer.start, node.start);
      body.statement(node, program, outer === program.body.at(-1));
    }
  }
  return { names: body.names, functions, body: body.edits.apply() };
}

module.exports = rewrite;
