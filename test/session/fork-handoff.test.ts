import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools, defineHandoff } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { spawn, start } from "../kit.ts";

test("after a handoff, a fork has the tools of its new role", async () => {
  const brief = { summary: "s", actions_taken: [], recommendation: "r", urgency: "low" };
  const fork = ({ last }) => {
    if (last.includes("handed to you")) return [call("write", { path: "made", content: "" })];
    return last.includes("Job of f") ? [call("transfer", brief)] : last;
  };
  const root = [[spawn("f", { fork_turns: "all", tools: ["write", "transfer"] })], "Waiting.", "Over."];
  const { session, places, lastOf } = await start(
    { "/root": root, "/root/f": fork },
    {
      tools: [...codingTools(), defineHandoff({ name: "transfer", description: "Hands over.", to: "reader" })],
      roles: [{ name: "reader", description: "Reads.", tools: ["read"] }],
    },
  );
  await session.run("go");
  expect(existsSync(join(places.cwd, "made"))).toBe(false);
  expect(lastOf("/root/f").last).toContain("Your tools are: read.");
});
