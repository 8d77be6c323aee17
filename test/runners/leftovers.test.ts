import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { spawnGroup } from "../../src/workspace/shell/process.ts";
import { watchPaths } from "../../src/workspace/shell/sandbox/protection.ts";
import { isAlive, scratch } from "../kit.ts";

test("when Covey is gone, so is a command that its program started in a group of its own", async () => {
  const script = `const { pid } = require("node:child_process").spawn("/bin/sleep", ["600"], { detached: true, stdio: "ignore" });
    console.log(String(pid));`;
  await using group = spawnGroup(process.execPath, ["-e", script], { env: {}, stdio: ["ignore", "pipe", "ignore"] });
  const pid = await new Promise((resolve) => group.child.stdout.once("data", (chunk) => resolve(Number(chunk))));
  onTestFinished(() => void (isAlive(pid) && process.kill(pid)));
  expect(isAlive(pid)).toBe(true);
  // All that the watchdog sees of Covey's end.
  group.child.stdio[3].destroy();
  expect(await group.exited).toBe(137);
  await expect.poll(() => isAlive(pid), { timeout: 10_000 }).toBe(false);
}, 30_000);

test("Codex's empty placeholder is no new protected path, until something is put in it", () => {
  const folder = join(scratch().cwd, ".codex");
  const before = watchPaths([folder]);
  mkdirSync(folder);
  const during = watchPaths([folder]);
  expect(before.changed()).toEqual([]);
  writeFileSync(join(folder, "config.toml"), "");
  expect([before.changed(), during.changed()]).toEqual([[folder], [folder]]);
});
