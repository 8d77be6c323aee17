import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { repository, spawn, start } from "../kit.ts";

test("the calls after a merge in one step see the merged files", async () => {
  const script = {
    "/root": [
      [spawn("a", { isolation: "worktree", run_in_background: false })],
      [call("merge_agent", { target: "a" }), call("read", { path: "f" }), call("bash", { command: "cat f" })],
      "over",
    ],
    "/root/a": [[call("bash", { command: "echo new > f" })], "done"],
  };
  const places = repository({ f: "old\n" });
  const { session, lastOf } = await start(script, { places, tools: codingTools(), permissions: "full" });
  await session.run("go");
  const [merged, ...after] = lastOf("/root")
    .messages.at(-1)
    .results.map(({ text }) => text);
  expect(merged).toContain("Merged /root/a");
  expect(after).toEqual([expect.stringContaining("new"), "new"]);
});
