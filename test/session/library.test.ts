import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { codingTools, defineTool, Refusal, readSession, workflow } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { latch, scratch, simpleTool, start } from "../kit.ts";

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
    expect(() => defineTool({ name: "a", description: "A", ...rest })).toThrow(/a zod 4 schema as input, and run/);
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
  expect(usage.output_tokens).toBeGreaterThan(0);
  using stored = readSession("last", places);
  session.setBudget({ budget: 1 });
  await session.run("again");
  expect([[...stored.events()], stored.usage, stored.suspended]).toEqual([events, usage, undefined]);
  expect([session.suspended.reason, session.agent("/root").role]).toEqual(["budget", "default"]);
});

test("a zod schema holds a child's answer, as a JSON Schema does", async () => {
  const { session, model } = await start({ "*": ['{"b":1}', '{"a":"yes"}'] });
  const result = await session.spawn({ message: "go", outputSchema: z.object({ a: z.string() }) }).wait();
  expect(result.output).toEqual({ a: "yes" });
  expect(model.requests[0].text).toContain('"required":["a"]');
  expect(() => session.spawn({ message: "go", outputSchema: z.date() })).toThrow(/plain JSON: Date/);
});

test("a spawn whose worktree can't be made is told of once, by whichever wait comes first", async () => {
  const { session } = await start(echo);
  const [waited] = ["a", "b"].map((name) => session.spawn({ name, message: "go", isolation: "worktree" }));
  await expect(waited.wait()).rejects.toThrow(/git repository/);
  const error = expect.stringMatching(/git repository/);
  expect(await session.waitAny()).toMatchObject({ path: "/root/b", status: "errored", error });
  expect(await session.waitAny()).toBeUndefined();
});

test.each([
  [/Did you mean needsApproval/, () => simpleTool("pay", () => "paid", { needApproval: true })],
  [/pay.*z\.object/, () => simpleTool("pay", () => "paid", { input: z.string() })],
  [/pay.*Date/, () => simpleTool("pay", () => "paid", { input: z.object({ on: z.date() }) })],
  [/needs a name/, () => simpleTool(undefined, () => "paid")],
  [/Did you mean timeoutMs/, (session) => session.waitAny({ timeout: 5 })],
  [/takes { timeoutMs, signal }/, (session) => session.agent("/root").wait(5)],
  [/Did you mean tokenBudget/, (session) => session.agent("/root").followUp("go", { token_budget: 5 })],
  [/takes { budget, budgetUsd }/, (session) => session.setBudget(5000)],
  [/Did you mean blockedBy/, (session) => session.team.createItem({ title: "a", blocked_by: [1] })],
  [/Did you mean addBlocks/, (session) => session.team.updateItem(1, { add_blocks: [2] })],
  [/no option dir/, (session) => session.runWorkflow(workflow("a"), { dir: "lib" })],
  [/a file's path as a string/, (session) => session.runWorkflow({ nodes: {} })],
  [/needs a kind/, (session) => session.tasks.launch({ kind: "import", description: "a", run: echo })],
])("a slip in plain JavaScript is refused: %s", async (cause, slip) => {
  const { session } = await start(echo, { team: true });
  await expect(async () => slip(session)).rejects.toMatchObject({
    name: "Refusal",
    message: expect.stringMatching(cause),
  });
});

test("a tool whose needsApproval gives nothing runs", async () => {
  const tools = [simpleTool("pay", () => "paid", { needsApproval: () => null })];
  const { session } = await start({ "/root": [[call("pay")], echo] }, { tools });
  expect((await session.run("go")).text).toBe("paid");
});

test("a built workflow takes a JSON Schema, and fails a node whose prompt or when is async", async () => {
  const { session, model } = await start(() => '{"a":1}');
  const built = workflow("slips")
    .agent("plain", { prompt: "go", output_schema: { type: "object" } })
    .agent("late", { prompt: async () => "go" })
    .agent("unsure", { prompt: "go", when: async () => false });
  const { outputs, nodes } = await session.runWorkflow(built);
  expect([outputs, model.requests.length]).toEqual([{ plain: { a: 1 } }, 1]);
  expect(`${nodes.late.text} ${nodes.unsure.text}`).toMatch(/prompt can't be async.*when can't be async/);
});

test("a deny rule that names no tool is warned of", async () => {
  const deny = ["shell", "bash(rm *)", "Write", "escalate", "board_*", "payOut", "mcp__db"];
  const { session } = await start(echo, { deny, tools: [simpleTool("payOut", echo)] });
  expect(session.warnings).toEqual(['The deny rule "shell" names no tool, so it denies nothing.']);
});

test("a background tool has the session's time limit", async () => {
  const tools = [simpleTool("slow", () => latch().pass(), { background: true })];
  const { session } = await start({ "/root": [[call("slow")], echo] }, { tools, toolTimeout: 0.05 });
  expect((await session.run("go")).text).toMatch(/status="failed">\nTimed out after 50 ms/);
});
