import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { git, scratch, writeFiles } from "../kit.ts";

const MAIN = join(import.meta.dirname, "../../src/cli/main.ts");

/** Runs the demo with some programs replaced by shell scripts. */
function demo({ cwd, env }, programs = {}) {
  const bin = join(cwd, "bin");
  mkdirSync(bin);
  for (const [name, script] of Object.entries(programs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
  }
  const own = { ...env, PATH: bin + delimiter + env.PATH, TMPDIR: dirname(cwd) };
  return spawnSync(process.execPath, [MAIN, "demo"], { cwd, env: own, encoding: "utf8" });
}

const NO_SANDBOX = { bwrap: "exit 1" };

test("ports the sample through one conflict, and its tests pass", () => {
  const places = scratch();
  const { status, stdout, stderr } = demo(places);
  expect(status, stderr).toBe(0);
  expect(stderr).toContain("The model in this demo is scripted");
  expect(stdout.match(/.*conflict.*/g)).toEqual([expect.stringContaining("/root/tax")]);
  expect(stdout).toContain("passes 4 of 4 tests");

  const [, cwd] = /The port is in (.+), as/.exec(stderr);
  expect(readdirSync(join(cwd, "src")).sort()).toEqual(["index.ts", "layout.ts", "money.ts", "tax.ts"]);
  expect(readFileSync(join(cwd, "src/tax.ts"), "utf8")).toContain("withTax(cents: number, percent: number): number");
  expect(git({ ...places, cwd }, "branch")).toBe("* main");
  expect(spawnSync(process.execPath, ["--test"], { cwd, env: places.env }).status).toBe(0);

  const [, hint] = /See the conflict: (.+)/.exec(stderr);
  expect(spawnSync("sh", ["-c", hint], { ...places, encoding: "utf8" }).stdout).toContain("<<<<<<<");
});

test("needs no sandbox, and ignores the user's settings", () => {
  const places = scratch();
  writeFiles(places.home, { "config.json": "{ broken" });
  writeFiles(places.env.HOME, { ".gitconfig": "[commit]\ngpgsign = true\n[core]\nautocrlf = true\n" });
  places.env.COVEY_PERMISSIONS = "read-only";
  const { status, stdout, stderr } = demo(places, NO_SANDBOX);
  expect(status, stderr).toBe(0);
  expect(stdout).toContain("passes 4 of 4 tests");
});

test("fails when a tool fails, and names the cause", () => {
  const { status, stdout, stderr } = demo(scratch(), { ...NO_SANDBOX, rm: "echo 'rm is broken' >&2; exit 1" });
  expect(status).toBe(1);
  expect(stderr).toContain("rm is broken");
  expect(stdout).not.toContain("passes");
});
