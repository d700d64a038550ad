// Runs the entry point from the cleaned copy of its text, under the name of its file in the workspace.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");

const compile = Module.prototype._compile;
const copy = path.join("/build/script", path.relative("/workspace", process.argv[1]));

process.execArgv.length = 0; // child processes would inherit this file
Module.prototype._compile = function (text, name, ...rest) {
  Module.prototype._compile = compile;
  return compile.call(this, name === process.argv[1] ? fs.readFileSync(copy, "utf8") : text, name, ...rest);
};
