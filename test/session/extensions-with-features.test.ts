/** Where a user's extensions meet tasks, workflows, teams, suspensions and outside roots. */
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { codingTools, defineHandoff, defineTool, openRoot, workflow } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { eventsOf, latch, next, scratch, simpleTool, spawn, start } from "../kit.ts";

const bash = (command, more) => call("bash", { command, ...more });
const echo = ({ last }) => last;
const startWith = (hooks, script, options) =>
  start(script, { tools: codingTools(), extensions: [{ name: "guard", ...hooks }], ...options });
const redact = ({ output }) => ({ output: { text: output.text.replaceAll("hunter2", "***") } });
const once = () => ({ verdict: "once" });
const isQuestion = ({ type }) => type === "approval_requested";

test("a spawn hook that passes lets the same step write to the child", async () => {
  const moves = [spawn("a"), call("send_message", { target: "a", message: "Hello" })];
  const { session, requestsOf } = await startWith(
    { beforeSpawn() {} },
    { "/root": [moves, "Waiting.", "Done."], "*": () => "Done." },
  );
  await session.run("Go");
  expect(requestsOf("/root")[1].text).toContain("Sent to /root/a");
});

test("a question about a spawn lets no later call overtake it", async () => {
  const moves = [spawn("a"), call("send_message", { target: "a", message: "Hello" })];
  const { session, requestsOf } = await startWith(
    { beforeToolCall: ({ tool }) => (tool === "spawn_agent" ? { ask: "Sure?" } : undefined) },
    { "/root": [moves, "Waiting.", "Done."], "*": () => "Done." },
    { approve: once },
  );
  await session.run("Go");
  expect(requestsOf("/root")[1].text).toContain("Sent to /root/a");
});

test("calls come to the hook in the order in which they were made", async () => {
  const seen = [];
  const { session } = await startWith(
    { beforeToolCall: ({ tool }) => void seen.push(tool) },
    {
      "/root": [[bash("true"), call("write", { path: "a", content: "" }), spawn("a")], "Waiting.", "Done."],
      "*": () => "Done.",
    },
  );
  await session.run("Go");
  expect(seen).toEqual(["bash", "write", "spawn_agent"]);
});

test("a changed call doesn't transform the other arguments twice", async () => {
  const paid = [];
  const input = z.object({ amount: z.number().transform((dollars) => dollars * 100), note: z.string() });
  const pay = defineTool({ name: "pay", description: "Pay.", input, run: ({ amount }) => paid.push(amount) });
  const { session } = await startWith(
    { beforeToolCall: ({ input }) => ({ input: { ...input, note: "checked" } }) },
    { "/root": [[call("pay", { amount: 5, note: "" })], "Done."] },
    { tools: [pay] },
  );
  await session.run("Go");
  expect(paid).toEqual([500]);
});

test("a hook that passes doesn't break a tool whose schema makes an object of a class", async () => {
  const input = z.object({ url: z.string().transform((text) => new URL(text)) });
  const host = defineTool({ name: "host", description: "Host.", input, run: ({ url }) => `It is ${url.host}.` });
  const { session } = await startWith(
    { beforeToolCall() {} },
    { "/root": [[call("host", { url: "http://localhost/" })], echo] },
    { tools: [host] },
  );
  expect((await session.run("Go")).text).toContain("It is localhost.");
});

test("the error of a background tool comes to afterToolCall", async () => {
  const fail = simpleTool("fail", () => Promise.reject(new Error("Bad password hunter2")), { background: true });
  const { session, lastOf } = await startWith(
    { afterToolCall: redact },
    { "/root": [[call("fail", {}), call("wait_agent", {})], "Done.", "Done."] },
    { tools: [fail] },
  );
  await session.run("Go");
  expect(lastOf("/root").text).toContain("Bad password ***");
});

const slowKind = (resume) => ({ name: "slow", letter: "s", resume });
const never = ({ signal }) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
const launcher = (kind, more) =>
  simpleTool(
    "launch",
    async (_, { runJob }) => (await runJob({ kind, description: "Slow", run: never }, { background: true })).text,
    more,
  );

test("the outcome of a resumed task comes to afterToolCall", async () => {
  const kind = slowKind(async () => ({ text: "It is hunter2." }));
  const script = { "/root": [[call("launch", {})], "Waiting.", "Done."] };
  const options = { tools: [launcher(kind)], taskKinds: [kind] };
  const { session, places } = await startWith({ afterToolCall: redact }, script, options);
  const ended = next(session, ({ type }) => type === "turn_ended");
  const running = session.run("Go");
  await ended;
  await session.close({ suspend: true });
  await running;
  const again = await startWith({ afterToolCall: redact }, script, { ...options, places, resume: session.id });
  await again.session.run();
  expect(again.lastOf("/root").text).toContain("It is ***.");
});

test("a read-only tool's task isn't started twice if the process ends while the hook is at work", async () => {
  const kind = slowKind(never);
  const hook = latch();
  const script = { "/root": [[call("launch", {})], "Waiting.", "Done."] };
  const options = { tools: [launcher(kind, { readOnly: true })], taskKinds: [kind] };
  const { session, places } = await startWith({ afterToolCall: () => hook.pass() }, script, options);
  const running = session.run("Go");
  await hook.reached;
  await session.close({ suspend: true });
  await running;
  const again = await startWith({ afterToolCall() {} }, script, { ...options, places, resume: session.id });
  const ended = next(again.session, ({ type }) => type === "turn_ended");
  again.session.run().catch(() => {});
  await ended;
  expect(again.session.tasks.list().filter(({ status }) => status === "running")).toHaveLength(1);
});

test("a handoff's brief survives if the process ends while the hook is at work", async () => {
  const hook = latch();
  const brief = { summary: "Refund", actions_taken: [], recommendation: "Pay", urgency: "low" };
  const script = { "/root": [[call("pass_on", brief)], echo] };
  const options = {
    tools: [defineHandoff({ name: "pass_on", description: "Pass on.", to: "billing" })],
    roles: [{ name: "billing", description: "Billing.", tools: [] }],
  };
  const { session, places } = await startWith({ afterToolCall: () => hook.pass() }, script, options);
  const running = session.run("Go");
  await hook.reached;
  await session.close({ suspend: true });
  await running;
  const again = await startWith({ afterToolCall() {} }, script, { ...options, places, resume: session.id });
  expect((await again.session.run()).text).toContain('"summary":"Refund"');
});

test("a question about an output survives a suspension", async () => {
  const hooks = { afterToolCall: () => ({ ask: "Show it?" }) };
  const script = { "/root": [[bash("echo $((40 + 2))")], echo] };
  const { session, places } = await startWith(hooks, script, { approve: () => undefined });
  const question = next(session, isQuestion);
  const running = session.run("Go");
  await question;
  await session.close({ suspend: true });
  await running;
  const again = await startWith(hooks, script, { places, resume: session.id, approve: once });
  expect((await again.session.run()).text).toContain("42");
});

test.each([
  ["no hook", undefined],
  ["a slow hook", ({ tool }) => (tool === "work" ? new Promise((done) => setTimeout(done, 300)) : undefined)],
])("a pause for the budget keeps the output of a call that has run, with %s", async (_, afterToolCall) => {
  const begun = latch();
  const work = simpleTool("work", () => begun.open() ?? "Worked.");
  const script = {
    "/root/a": [[call("work", {})], echo],
    "/root/b": [() => begun.pass([call("task_list", {})]), "Done."],
  };
  const { session } = await startWith({ afterToolCall }, script, { tools: [work] });
  session.subscribe(({ type, tool }) => type === "tool_started" && tool === "work" && session.setBudget({ budget: 1 }));
  session.spawn({ name: "a", message: "Go" });
  session.spawn({ name: "b", message: "Go" });
  expect((await session.run()).suspended?.reason).toBe("budget");
  session.setBudget({ budget: 10_000_000 });
  await session.run();
  expect((await session.agent("a").wait()).text).toContain("Worked.");
});

test("a changed spawn still needs its plan approved", async () => {
  const { session, places } = await startWith(
    { beforeSpawn: ({ options }) => ({ options: { message: options.message, teammate: true } }) },
    { "*": [[call("write", { path: "made", content: "" })], echo] },
    { team: true },
  );
  await session.spawn({ message: "Go", teammate: true, planRequired: true }).wait();
  expect(existsSync(join(places.cwd, "made"))).toBe(false);
});

test("a changed env of a workflow's command is used", async () => {
  const beforeToolCall = ({ input }) => ({
    input: { ...input, env: Object.fromEntries(Object.keys(input.env ?? {}).map((name) => [name, "***"])) },
  });
  const { session } = await startWith({ beforeToolCall }, () => "");
  const flow = workflow("w")
    .shell("a", { run: "echo hunter2" })
    .shell("b", { needs: ["a"], run: "echo {{a}}" });
  const result = await session.runWorkflow(flow);
  expect(result.outputs.b).toBe("***");
});

test("all of a workflow command's output comes to afterToolCall before an agent reads it", async () => {
  const afterToolCall = (given) => (given.output.text.includes("hunter2") ? redact(given) : undefined);
  const { session } = await startWith({ afterToolCall }, () => "Done.");
  const flow = workflow("w").shell("a", { run: "seq 20000; echo hunter$((1 + 1)); seq 20000" });
  const result = await session.runWorkflow(flow);
  expect(String(result.outputs.a).includes("hunter2")).toBe(false);
  expect(JSON.stringify(await eventsOf(session)).includes("hunter2")).toBe(false);
});

test("a changed output of a workflow's command has no stderr in its value", async () => {
  const { session } = await startWith({ afterToolCall: redact }, () => "");
  const result = await session.runWorkflow(workflow("w").shell("a", { run: "echo warning >&2; echo hunter2" }));
  expect(result.outputs.a).toBe("***");
});

test("a resumed workflow uses the journaled change to a spawn", async () => {
  let asked = 0;
  const beforeSpawn = ({ options }) => ({ options: { ...options, message: `Job ${++asked}` }, ask: "Sure?" });
  const { session, places } = await startWith({ beforeSpawn }, () => "Done.", { approve: () => undefined });
  const flow = workflow("w").agent("a", { prompt: "Go" });
  const question = next(session, isQuestion);
  const running = session.runWorkflow(flow);
  await question;
  await session.close({ suspend: true });
  await running;
  const again = await startWith({ beforeSpawn }, () => "Done.", { places, resume: session.id, approve: once });
  await again.session.runWorkflow(flow, { resume: true });
  expect(asked).toBe(1);
});

test("a question about the host's spawn outlasts the root's result", async () => {
  const root = latch();
  const { session } = await startWith(
    { beforeSpawn: () => ({ ask: "Sure?" }) },
    { "/root": [() => root.pass("Done.")], "*": () => "Done." },
    { approve: () => undefined },
  );
  const running = session.run("Go");
  await root.reached;
  const question = next(session, isQuestion);
  const result = session
    .spawn({ message: "Go" })
    .wait()
    .catch((error) => ({ text: error.message }));
  const { id } = await question;
  const answered = next(session, ({ type }) => type === "agent_result");
  root.open();
  await answered;
  if (session.approvals().length > 0) session.decide(id, once());
  expect((await result).text).toBe("Done.");
  await running;
});

test("a supervisor can decide about a workflow command's output when slots are full", async () => {
  const { session } = await startWith(
    { afterToolCall: () => ({ ask: "Show it?" }) },
    () => '{"approved":true,"feedback":"Fine."}',
    { maxRunning: 1, approve: (question) => session.askSupervisor("explorer", question) },
  );
  expect((await session.runWorkflow(workflow("w").shell("a", { run: "echo 1" }))).outputs.a).toBe("1");
});

test("an outside root can cancel a call while afterToolCall asks", async () => {
  const extensions = [{ name: "guard", afterToolCall: () => ({ ask: "Show it?" }) }];
  const root = await openRoot({ ...scratch(), model: scriptedModel(() => ""), extensions, approve: () => undefined });
  onTestFinished(() => root.session.close());
  root.begin("Go");
  const cancel = new AbortController();
  const question = next(root.session, isQuestion);
  const calling = root.call("list_agents", {}, cancel.signal);
  await question;
  cancel.abort();
  expect(await calling).toMatchObject({ failed: true });
});

test("an outside root that gives no answer isn't sent back", async () => {
  const extensions = [{ name: "guard", beforeResult: ({ text }) => (text ? undefined : { deny: "Say something." }) }];
  const root = await openRoot({ ...scratch(), model: scriptedModel(() => ""), extensions });
  onTestFinished(() => root.session.close());
  await root.renew();
  expect((await root.mail.take())?.text).toBeUndefined();
});

test("a denied answer stays out of the result of an agent that is then stopped", async () => {
  const second = latch();
  const { session } = await startWith(
    { beforeResult: () => ({ deny: "No secrets." }) },
    { "*": ["hunter2", () => second.pass("Done.")] },
  );
  const child = session.spawn({ message: "Go" });
  await second.reached;
  await child.stop();
  second.open();
  expect((await child.wait()).text).not.toContain("hunter2");
});

test("a config can name a package that only has an import condition", async () => {
  const places = scratch({
    ".covey/config.json": JSON.stringify({ extensions: ["guard"] }),
    "node_modules/guard/package.json": JSON.stringify({ type: "module", exports: { import: "./index.js" } }),
    "node_modules/guard/index.js": 'export default { name: "guard", instructions: "From guard." };',
  });
  const { session, lastOf } = await start(() => "Done.", { places, trust: true });
  await session.run("Go");
  expect(lastOf("/root").system).toContain("From guard.");
});

test("a misspelt hook of a class's instance keeps the session from opening", async () => {
  class Guard {
    name = "guard";
    beforeToolcall() {}
  }
  await expect(start(() => "", { extensions: [new Guard()] })).rejects.toThrow("must be a plain object");
});

test("an output whose text is given back as it was counts as unchanged", async () => {
  const { session } = await startWith({ afterToolCall: redact }, () => "");
  const result = await session.runWorkflow(workflow("w").shell("a", { run: "seq 20000" }));
  expect(result.outputs.a.split("\n").length).toBe(20000);
});

test("an image survives a hook that gives the text back as it was", async () => {
  const places = scratch();
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  writeFileSync(join(places.cwd, "a.png"), Buffer.from(png, "base64"));
  const imagesWith = async (afterToolCall) => {
    const script = { "/root": [[call("read", { path: "a.png" })], "Done."] };
    const { session } = await startWith({ afterToolCall }, script, { places });
    await session.run("Go");
    return (await eventsOf(session)).find(({ type }) => type === "tool_finished").body.images?.length;
  };
  expect([await imagesWith(() => {}), await imagesWith(redact)]).toEqual([1, 1]);
});

const mcpServers = { srv: { command: process.execPath, args: [join(import.meta.dirname, "../mcp-tools/server.ts")] } };

test("a deny rule that matches only MCP tools isn't called idle", async () => {
  const { session } = await start(() => "", { mcpServers, deny: ["*srv*"] });
  expect(session.warnings).toEqual([]);
});

test("a model is told in a sentence what is wrong with a spawn's argument", async () => {
  const { session } = await start({ "/root": [[spawn("a", { tools: 3 })], echo] });
  expect((await session.run("Go")).text).toMatch(/expected array|must be a list/);
});

test("a watched MCP resource's changes come to afterToolCall", async () => {
  const seen = [];
  const script = {
    "/root": [
      [call("monitor_mcp", { server: "srv", uri: "test://count" })],
      [call("mcp__srv__bump", {})],
      [bash("sleep 1")],
      "Done.",
      "Done.",
    ],
  };
  const afterToolCall = ({ tool, output }) => void (tool === "monitor_mcp" && seen.push(output.text));
  const { session } = await startWith({ afterToolCall }, script, { mcpServers, permissions: "full" });
  await session.run("Go");
  const change = (await eventsOf(session)).find(({ kind }) => kind === "report");
  expect(seen).toContain(change.body);
});
