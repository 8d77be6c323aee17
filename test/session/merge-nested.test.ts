import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { latch, repository, spawn, start } from "../kit.ts";

test("a worktree isn't merged while an agent below its owner works in it", async () => {
  const held = latch();
  const write = (path) => [call("write", { path, content: "x" })];
  const script = {
    "/root/a": [[spawn("b")], "Waiting."],
    "/root/a/b": [write("first"), () => held.pass(write("second")), "Both written."],
  };
  const places = repository({ f: "" });
  const { session } = await start(script, { places, tools: codingTools(), permissions: "full" });
  const a = session.spawn({ name: "a", message: "go", isolation: "worktree", tools: ["spawn_agent"] });
  await held.reached;
  await a.interrupt();
  await expect(a.merge()).rejects.toThrow("/root/a/b is still at work");
  expect(existsSync(join(places.cwd, "first"))).toBe(false);
  held.open();
  await session.agent("a/b").wait();
  expect(await a.merge()).toMatchObject({ outcome: "merged", files: ["first", "second"] });
});
