import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { codingTools, defineTool, Refusal, readSession } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { latch, scratch, start } from "../kit.ts";

const echo = ({ last }) => last;

test("AI SDK tools are validated, run and can ask for approval", async () => {
  const weather = tool({
    description: "Weather",
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => ({ city, degrees: 3 }),
  });
  const pay = tool({ inputSchema: jsonSchema({ type: "object" }), needsApproval: true, execute: () => "paid" });
  const { session } = await start(
    { "/root": [[call("weather", { city: "Oslo" }), call("weather", { city: 7 }), call("pay", {})], echo] },
    { tools: [{ weather, pay }] },
  );
  expect((await session.run("go")).text).toMatch(
    /^{"city":"Oslo","degrees":3}\nThe arguments don't fit[\s\S]*nobody to ask/,
  );
});

test("waitAny gives each result once, in the order of arrival, and never wakes the root", async () => {
  const slow = latch();
  const { session, requestsOf } = await start({ "/root/slow": [() => slow.pass("slow")], "*": ["fast"] });
  for (const name of ["slow", "fast"]) session.spawn({ name, message: "go" });
  expect((await session.waitAny()).path).toBe("/root/fast");
  expect(await session.waitAny({ timeoutMs: 5 })).toBeUndefined();
  slow.open();
  expect((await session.waitAny()).path).toBe("/root/slow");
  expect([await session.waitAny(), requestsOf("/root")]).toEqual([undefined, []]);
});

test("two sessions in one process share no agents", async () => {
  const [one, two] = [await start(() => "one"), await start(() => "two")];
  const results = await Promise.all(
    [one, two].map(({ session }) => session.spawn({ name: "a", message: "go" }).wait()),
  );
  expect(results).toMatchObject([
    { path: "/root/a", text: "one" },
    { path: "/root/a", text: "two" },
  ]);
});

test("subscribers see streamed text, which the journal doesn't store", async () => {
  const { session } = await start(() => ({ text: "abcdef", chunks: 3 }));
  const deltas = [];
  session.subscribe((event) => event.type === "delta" && deltas.push(event.text));
  await session.run("go");
  expect(deltas).toEqual(["ab", "cd", "ef"]);
  expect((await Array.fromAsync(session.events())).map(({ type }) => type)).not.toContain("delta");
});

test("the root's history can be compacted on request, with no other request", async () => {
  const { session, model } = await start(({ system, text }) =>
    system.includes("summarise") ? "THE SUMMARY" : `${text.includes("THE SUMMARY")}`,
  );
  await session.run("first");
  await session.compact();
  await session.compact();
  expect(model.requests).toHaveLength(2);
  expect((await session.run("second")).text).toBe("true");
  expect(model.requests).toHaveLength(3);
});

test("the model can change between turns, and the budget after a suspension", async () => {
  const other = scriptedModel(() => "other");
  const { session } = await start(() => ({ reasoning: "hm", text: "main" }), { models: { other }, budget: 100 });
  expect((await session.run("go")).suspended.reason).toBe("budget");
  session.setBudget({ budget: 100_000 });
  expect((await session.run()).text).toBe("main");
  session.setModel("other");
  expect([(await session.run("again")).text, other.rejected]).toEqual(["other", []]);
});

test.each([
  [{ tool: [] }, /Did you mean tools\?/],
  [{ tools: codingTools }, /takes only what defineTool/],
  [{ tools: ["read"] }, /takes only what defineTool/],
  [{ tools: [{ name: "a", run() {} }] }, /takes only what defineTool/],
  [{ roles: [{ name: "a" }] }, /roles\[0\]\.description/],
  [{ roles: [{ name: "a", description: "A", permission: "read-only" }] }, /key: "permission"/],
  [{ roles: [{ name: "a", description: "A", permissions: "readonly" }] }, /"read-only".*permissions/s],
  [{ mcpServers: { docs: {} } }, /mcpServers.docs: needs either/],
])("the faulty options %j are refused by name", async (options, message) => {
  const error = await start(() => "", options).catch((error) => error);
  expect([error instanceof Refusal, error.message]).toEqual([true, expect.stringMatching(message)]);
});

test("a tool with no schema or no function is refused when it is defined", () => {
  for (const rest of [{ run() {} }, { input: z.object({}), execute() {} }])
    expect(() => defineTool({ name: "a", description: "A", ...rest })).toThrow(/needs a zod schema as input, and run/);
});

const withConfig = (text) => start(() => "", { places: scratch({ ".covey/config.json": text }) });

test("a config's servers can be written in any case, like its settings", async () => {
  const { session } = await withConfig('{ "MCP_servers": { "docs": { "command": "echo" } }, "Max-Running": 2 }');
  expect([session.settings.maxRunning, session.warnings]).toEqual([2, [expect.stringMatching(/MCP server docs/)]]);
});

test.each([
  ['\n\n{ "budget": 5,\n}', /line 4/],
  ['{ "token": hunter2 }', /valid JSON config\. Unexpected token 'h' in JSON$/],
  ["// mine\n{}", /JSON has no comments/],
  ['{ "permissions": "all" }', /must be one of read-only, ask/],
  ['{ "deny": ["bash"], "Deny": [] }', /"Deny" is also set as "deny"/],
])("the faulty config %j is refused with its place, and isn't quoted", async (text, message) => {
  await expect(withConfig(text)).rejects.toThrow(message);
});

test("a stored session gives its events, spend and suspension as they were when it was read", async () => {
  const { session, places } = await start(() => "done");
  await session.run("go");
  const [events, usage] = [await Array.fromAsync(session.events()), session.usage];
  using stored = readSession("last", places);
  session.setBudget({ budget: 1 });
  await session.run("again");
  expect([[...stored.events()], stored.usage, stored.suspended]).toEqual([events, usage, undefined]);
  expect([session.suspended.reason, session.agent("/root").role]).toEqual(["budget", "default"]);
});
