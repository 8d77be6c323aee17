import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, latch, repository, spawn, start } from "../kit.ts";

test("an interrupted agent's branch gets what its child writes afterwards", async () => {
  const held = latch();
  const places = repository({ f: "" });
  const script = {
    "/root/a": [[spawn("b")], "Waiting."],
    "/root/a/b": [() => held.pass([call("write", { path: "late", content: "x" })]), "Done."],
  };
  const { session } = await start(script, { places, tools: codingTools() });
  const a = session.spawn({ name: "a", message: "go", isolation: "worktree" });
  await held.reached;
  await a.interrupt();
  const { branch } = await a.wait();
  held.open();
  await session.agent("a/b").wait();
  await session.close();
  expect(git(places, "ls-tree", "--name-only", branch)).toContain("late");
});
