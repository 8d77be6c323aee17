import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { spawnGroup } from "../../src/workspace/shell/process.ts";
import { watchPaths } from "../../src/workspace/shell/sandbox/protection.ts";
import { isAlive, scratch, start } from "../kit.ts";
import { answer, fakes, THREAD } from "./fakes.ts";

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

test.each([true, false])(
  "a thread that Codex began and never reported on is reopened if it was saved: %s",
  async (saved) => {
    const { places, starts } = fakes([[THREAD, { exit: 1 }], answer("ok")]);
    const { session } = await start({}, { places, runner: "codex" });
    const child = session.spawn({ message: "The-job" });
    expect(await child.wait()).toMatchObject({ status: "errored" });
    const day = join(places.env.HOME, ".codex/sessions/2027/01/01");
    mkdirSync(day, { recursive: true });
    writeFileSync(join(day, "rollout-thread-1.jsonl"), `${JSON.stringify(saved ? starts()[0].input : {})}\n`);
    await child.followUp("Go on");
    expect(await child.wait()).toMatchObject({ text: "ok" });
    const { args, input } = starts()[1];
    expect([args.includes("resume"), input.includes("The-job"), input.includes("Go on")]).toEqual([
      saved,
      !saved,
      true,
    ]);
  },
  60_000,
);

test("a protected path that the user approved while Codex worked isn't taken for Codex's", async () => {
  const { places, starts } = fakes([[THREAD, { hang: true }]]);
  const { session } = await start(
    {
      "/root": [[call("write", { path: ".mcp.json", content: "{}" }), call("task_stop", { task_id: "/root/a" })], "ok"],
    },
    { places, runner: "codex", tools: codingTools(), approve: () => ({ verdict: "once" }) },
  );
  session.spawn({ name: "a", message: "go" });
  await expect.poll(() => starts().length, { timeout: 20_000 }).toBe(1);
  await session.run("go");
  await session.close();
  expect(readdirSync(places.cwd)).toEqual([".mcp.json"]);
}, 30_000);
