#!/usr/bin/env node
// CommonJS with plain syntax: an old Node must be able to parse it, and it starts sooner than a module.
"use strict";

const args = process.argv.slice(2);
const [major, minor] = process.versions.node.split(".").map(Number);

if (major < 22 || (major === 22 && minor < 19)) {
  const quote = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`);
  const fix = ["npx", "-y", "node@24", __filename].concat(args).map(quote).join(" ");
  console.error(`Covey needs Node 22.19 or later, and this is ${process.versions.node}. Run: ${fix}`);
  process.exitCode = 1;
} else if (args.length === 1 && args[0] === "--version") {
  require("node:fs").writeSync(1, `${require("../package.json").version}\n`);
} else {
  require("node:module").enableCompileCache();
  import("../dist/cli/main.js");
}
