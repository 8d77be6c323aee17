import { join } from "node:path";
import { expect, test } from "vitest";
import { defineHandoff } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";

const own = { command: process.execPath, args: [join(import.meta.dirname, "../mcp-tools/server.ts")] };
const roles = [{ name: "billing", description: "Has a server.", mcpServers: { own } }];
const use = [[call("mcp__own__state")], ({ last }) => last];

test("a role that takes over by a handoff has its own MCP servers", async () => {
  const brief = { summary: "s", actions_taken: [], recommendation: "r", urgency: "low" };
  const tools = [defineHandoff({ name: "transfer", description: "Hands over.", to: "billing" })];
  const { session } = await start(
    { "/root": [[call("transfer", brief)], ...use] },
    { tools, roles, permissions: "full" },
  );
  expect((await session.run("go")).text).toContain('"pid"');
});

test("so has a role that the root is resumed with", async () => {
  const script = { "/root": ["Hello.", ...use] };
  const first = await start(script, { roles, permissions: "full" });
  await first.session.run("go");
  await first.session.close();
  const { session } = await start(script, { roles, role: "billing", places: first.places, resume: "last" });
  expect((await session.run("more")).text).toContain('"pid"');
});
