/** The small JavaScript project that the demo ports. Its tests import it by name, so the port leaves them alone. */
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { Refusal } from "../../index.ts";

const FILES = {
  "package.json": `{
  "name": "till",
  "type": "module",
  "exports": "./src/index.js",
  "scripts": { "test": "node --test" }
}
`,
  // Git can't merge changes to neighbouring lines, so the ports of money and tax conflict here.
  "src/index.js": `// Amounts
export * from "./money.js";
export * from "./tax.js";

// Printing
export * from "./layout.js";
`,
  "src/money.js": `/**
 * @param {number[]} amounts
 * @returns {number}
 */
export function sum(amounts) {
  return amounts.reduce((total, cents) => total + cents, 0);
}

/**
 * @param {number} cents
 * @returns {string}
 */
export function dollars(cents) {
  return "$" + (cents / 100).toFixed(2);
}
`,
  "src/tax.js": `/**
 * @param {number} cents
 * @param {number} percent
 * @returns {number}
 */
export function withTax(cents, percent) {
  return cents + Math.round((cents * percent) / 100);
}
`,
  "src/layout.js": `/**
 * @param {string} label
 * @param {string} price
 * @param {number} width
 * @returns {string}
 */
export function row(label, price, width) {
  return label.padEnd(width - price.length, ".") + price;
}
`,
  "test/till.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { dollars, row, sum, withTax } from "till";

test("adds amounts", () => assert.equal(sum([250, 199]), 449));
test("writes cents as dollars", () => assert.equal(dollars(450), "$4.50"));
test("rounds tax to a cent", () => assert.equal(withTax(449, 8), 485));
test("aligns a price", () => assert.equal(row("Tea", "$2.50", 12), "Tea....$2.50"));
`,
};

/** Makes `cwd` a git repository with the sample as its one commit. */
export async function createSample(cwd: string, env: Environment): Promise<void> {
  for (const [path, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const identity = ["-c", "user.name=Covey", "-c", "user.email=covey@localhost"];
  const git = (...args: string[]) => promisify(execFile)("git", [...identity, ...args], { cwd, env });
  try {
    await git("init", "--initial-branch=main");
    await git("add", ".");
    await git("commit", "--message=Add the till in JavaScript");
  } catch (error) {
    throw new Refusal(`The demo needs git 2.39 or later to make its sample repository: ${messageOf(error)}`);
  }
}
