import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { expect, inject, onTestFinished, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call, startModelServer } from "../../src/testing/index.ts";
import { count, eventsOf, git, latch, next, repository, scratch, simpleTool, spawn, start } from "../kit.ts";
import { addWorker, bareRepository, onQueue, REMOTE_BY_DEFAULT, startRemote } from "./kit.ts";
import { freePort } from "./server.ts";

const work = [call("work", {})];
const ofType = (events, type) => events.filter((event) => event.type === type);

async function workflowOf(session, path) {
  const connection = await Connection.connect({ address: inject("temporal") });
  onTestFinished(() => connection.close());
  return new Client({ connection }).workflow.getHandle(session.state.agents.get(path).spec.remote.workflow);
}

test("a spawn names its workflow, and a follow-up goes on from the same history", async () => {
  const { session, requestsOf } = await startRemote({
    "/root": [[spawn("far")], "started", "end"],
    "/root/far": ["one", ({ text }) => `after ${count(text, "one")}`],
  });
  await session.run("go");
  const workflow = await workflowOf(session, "/root/far");
  expect(requestsOf("/root")[1].last).toMatch(new RegExp(`${workflow.workflowId}, http://.*/${workflow.workflowId}`));
  expect(session.tasks.list()).toContainEqual(expect.objectContaining({ path: "/root/far", kind: "remote_agent" }));
  await session.agent("far").followUp("again");
  expect((await session.agent("far").wait()).text).toBe("after 1");
  await expect.poll(async () => (await workflow.describe()).status.name).toBe("COMPLETED");
});

test("a worker tells a model that stalls to go on, and ends one that repeats a failing call", async () => {
  const { session, requestsOf } = await startRemote({
    "/root/cut": ["<tool_call>{}</tool_call>", { text: "Ha", finish: "length" }, "lf"],
    "/root/stuck": () => [call("missing", {})],
  });
  const [cut, stuck] = ["cut", "stuck"].map((name) => session.spawn({ name, message: "go" }));
  expect(await cut.wait()).toMatchObject({ stop_reason: "done", text: "Half" });
  expect(await stuck.wait()).toMatchObject({ stop_reason: "max_steps", tool_calls: 10 });
  expect(count(requestsOf("/root/stuck").at(-1).text, "in a row")).toBe(1);
});

test("streamed text shows in the session, and an interrupt keeps it", async () => {
  const { session } = await startRemote(() => ({ text: "so far, so good\n", hang: true }));
  const far = session.spawn({ message: "go" });
  await next(session, ({ type }) => type === "delta");
  await far.interrupt();
  expect(await far.wait()).toMatchObject({ status: "interrupted", text: "so far, so good\n" });
});

test("streamed text needs no spaces to show, and shows no part of a key", async () => {
  const key = "dummy-key-0123456789abcdef";
  const { session } = await startRemote(() => ({ text: `鍵は${key}と${key.slice(0, 20)}`, hang: true }), {
    worker: { env: { OPENAI_API_KEY: key } },
  });
  let shown = "";
  session.subscribe(({ type, text }) => {
    if (type === "delta") shown += text;
  });
  session.spawn({ message: "go" });
  await expect.poll(() => shown).toBe("鍵は[redacted]と");
});

test("a wait that races the notification leaves each result in the history once", async () => {
  const { session } = await startRemote(({ agent, step, text }) => {
    const round = Number(agent.match(/\d+/));
    if (agent.endsWith("/child")) return { text: "THE RESULT", delayMs: (round % 3) * 300 };
    if (step === 0) return [spawn("child")];
    if (step > 1) return `saw ${count(text, "THE RESULT")}`;
    return { calls: [call("wait_agent", round % 2 ? {} : { targets: ["child"] })], delayMs: (round % 5) * 300 };
  });
  const parents = Array.from({ length: 15 }, (_, round) => session.spawn({ name: `p${round}`, message: "go" }));
  expect(await Promise.all(parents.map(async (each) => (await each.wait()).text))).toEqual(Array(15).fill("saw 1"));
});

test.each([
  ["a stop of its task", (session) => session.tasks.stop("/root/far")],
  ["task_stop", (session) => session.run("go")],
  ["a close", (session) => session.close()],
])("after %s, the journal has all that the worker did", async (_name, end) => {
  const last = latch();
  const write = (step) => [call("write", { path: `${step}.txt`, content: "" })];
  const { session } = await startRemote(
    {
      "/root": [[call("task_stop", { task_id: "/root/far" })], "stopped"],
      "*": ({ step }) => (step < 2 ? write(step) : last.pass() && { hang: true }),
    },
    { places: repository({ a: "" }), gitRemote: bareRepository(), tools: codingTools() },
  );
  const far = session.spawn({ name: "far", message: "go" });
  await last.reached;
  await end(session);
  expect([far.status, far.usage.requests]).toEqual(["shutdown", 3]);
});

test("a stop at any moment leaves one result for each agent, and every request on record", async () => {
  const { session, model } = await startRemote(
    ({ agent, step }) =>
      step === 0 && agent.split("/").length < 5 ? [spawn("a"), spawn("b", { run_in_background: false })] : work,
    { tools: [simpleTool("work", () => "")], budget: 1e9 },
  );
  for (let moment = 1; moment < 80; moment += 11) {
    const top = session.spawn({ message: "go" });
    let seen = 0;
    await next(session, () => ++seen === moment);
    await top.stop();
  }
  const results = ofType(await eventsOf(session), "agent_result").map(({ agent }) => agent);
  expect(results.toSorted()).toEqual([...session.state.agents.keys()].slice(1).toSorted());
  expect(session.usage.requests).toBeGreaterThanOrEqual(model.requests.length);
});

test("a child that moves to the background during an interrupt still ends", async () => {
  const { session } = await startRemote({
    "/root": [[spawn("front", { run_in_background: false })], { hang: true }],
    "*": [{ hang: true }],
  });
  session.run("go");
  await next(session, ({ type, agent }) => type === "requested" && agent === "/root/front");
  const interrupting = session.agent("/root").interrupt();
  session.background();
  await interrupting;
  expect(session.agent("front").status).toBe("interrupted");
});

test("a fork has its parent's history", async () => {
  const { session, lastOf } = await startRemote({
    "/root": [[spawn("twin", { fork_turns: "all" })], "end"],
    "*": () => "forked",
  });
  await session.run("THE PROMPT");
  expect(lastOf("/root/twin").text).toContain("THE PROMPT");
});

test("calls keep their order between the worker's tools and the session's", async () => {
  const ran = [];
  const tool = (name, side) => simpleTool(name, () => `${ran.push(`${name} on the ${side}`)}`);
  const { session } = await startRemote(
    { "*": [["far", "near", "far"].map((name) => call(name, {})), "done"] },
    { tools: [tool("far", "session"), tool("near", "session")], worker: { tools: [tool("far", "worker")] } },
  );
  await session.spawn({ message: "go" }).wait();
  expect(ran).toEqual(["far on the worker", "near on the session", "far on the worker"]);
});

test("a worker that asks gets the session's approvals, and the deny rules of both sides hold", async () => {
  const ran = [];
  const names = ["yes", "no", "ours", "theirs"];
  const { session } = await startRemote(
    { "*": [names.map((name) => call(name, {})), ({ last }) => last] },
    {
      tools: names.map((name) => simpleTool(name, () => `${ran.push(name)}`)),
      permissions: "full",
      deny: ["ours"],
      worker: { permissions: "ask", deny: ["theirs"] },
      approve: ({ tool }) => ({ verdict: tool === "yes" ? "once" : "deny", reason: `SAID ${tool}` }),
    },
  );
  const { text } = await session.spawn({ message: "go" }).wait();
  expect(text).toMatch(/Approved: SAID yes[\s\S]*denied: SAID no/);
  expect(ran).toEqual(["yes"]);
});

test("the ask rules of both sides hold on a worker", async () => {
  const names = ["ours", "theirs", "free"];
  const { session } = await startRemote(
    { "*": [names.map((name) => call(name, {})), ({ last }) => last] },
    {
      tools: names.map((name) => simpleTool(name, () => `ran ${name}`)),
      permissions: "full",
      ask: ["ours"],
      worker: { ask: ["theirs"] },
    },
  );
  const { text } = await session.spawn({ message: "go" }).wait();
  expect(text).toMatch(/ask rule ours[\s\S]*ask rule theirs[\s\S]*ran free/);
});

test("what a worker's rule allows needs no approval from a session that allows it too", async () => {
  const { session } = await startRemote(
    { "*": [work, ({ last }) => last] },
    { tools: [simpleTool("work", () => "ran")], permissions: "full", worker: { permissions: "ask", allow: ["work"] } },
  );
  expect((await session.spawn({ message: "go" }).wait()).text).toBe("ran");
});

test("what either side forbids reading is hidden from a worker's commands", async () => {
  const { session } = await startRemote(
    { "*": [[call("bash", { command: "grep -rsh content ." })], ({ last }) => last] },
    {
      places: repository({ ours: "content 1\n", theirs: "content 2\n", open: "content 3\n" }),
      gitRemote: bareRepository(),
      tools: codingTools(),
      deny: ["read(ours)"],
      worker: { deny: ["read(theirs)"] },
    },
  );
  expect((await session.spawn({ message: "go" }).wait()).text.match(/content \d/g)).toEqual(["content 3"]);
});

test("an agent that waits for an approval keeps no budget from a session that came back", async () => {
  const options = { tools: [simpleTool("work", () => "")], permissions: "ask", approve: () => undefined };
  const script = { "/root": [() => "the root got through"], "*": [work, "done"] };
  const { session, places } = await startRemote(script, options);
  session.spawn({ name: "far", message: "go", tokenBudget: 1e9 });
  await next(session, ({ type }) => type === "approval_requested");
  await session.close({ suspend: true });
  const back = await start(script, { ...options, places, resume: session.id });
  const run = back.session.run("go");
  await next(back.session, ({ type, agent }) => type === "replied" && agent === "/root");
  back.session.decide(back.session.approvals()[0].id, { verdict: "once" });
  await run;
  expect(back.session.agent("far").status).toBe("completed");
});

test("an agent goes on after the session has left, and its result is collected once", async () => {
  const gate = latch();
  const tools = [simpleTool("work", () => gate.pass("worked"))];
  const script = ({ step }) => ({
    ...(step < 6 ? { calls: work } : { text: "done" }),
    usage: { output_tokens: 90_000 },
  });
  const { session, model, places } = await startRemote(script, { tools, contextWindow: 1e6 });
  session.spawn({ name: "far", message: "go" });
  await gate.reached;
  await session.close({ suspend: true });
  gate.open();
  // Far more than one lease.
  await expect.poll(() => model.requests.length).toBe(7);

  const back = await start(script, { places, resume: session.id, tools });
  await back.session.run();
  const events = await eventsOf(back.session);
  expect(["replied", "request_ended", "agent_result"].map((type) => ofType(events, type).length)).toEqual([7, 0, 1]);
  expect([back.session.usage.output_tokens, model.requests.length]).toEqual([630_000, 7]);
});

test("remote agents stop at the run's budget, and go on under a larger one", async () => {
  const { session, model } = await startRemote(
    ({ step }) => ({ ...(step < 5 ? { calls: work } : { text: "done" }), usage: { output_tokens: 3000 } }),
    { tools: [simpleTool("work", () => "")], budget: 40_000 },
  );
  for (const name of "abc") session.spawn({ name, message: "go", tokenBudget: 1e6 });
  expect((await session.run()).suspended.reason).toBe("budget");
  expect(session.state.run.tokens).toBeLessThanOrEqual(40_000 + 3000);
  session.setBudget({ budget: 1e7 });
  await session.run();
  expect([..."abc"].map((name) => session.agent(name).status)).toEqual(Array(3).fill("completed"));
  expect(session.usage.output_tokens).toBe(model.usage.output_tokens);
});

async function startPriced(script, { tools, ...options }) {
  const server = await startModelServer(script);
  onTestFinished(() => server[Symbol.asyncDispose]());
  const [places, env] = [scratch(), { ANTHROPIC_API_KEY: "dummy" }];
  Object.assign(places.env, env);
  const both = { model: "anthropic/claude-sonnet-4-5", baseUrl: server.url, tools };
  const started = await startRemote(() => "", { ...both, ...options, places, worker: { ...both, env } });
  const resume = () => start(() => "", { ...both, places: started.places, resume: started.session.id });
  return { ...started, server, resume };
}

test("a budget in dollars holds while the session is away", async () => {
  const gate = latch();
  const { session, server, resume } = await startPriced(() => ({ text: "word ".repeat(2000), calls: work }), {
    tools: [simpleTool("work", () => gate.pass(""))],
    budgetUsd: 1.2,
  });
  session.spawn({ name: "far", message: "go", tokenBudget: 1e7 });
  await gate.reached;
  await session.close({ suspend: true });
  gate.open();
  await expect.poll(() => server.requests.length).toBeGreaterThan(8);
  const back = await resume();
  expect((await back.session.run()).suspended.reason).toBe("budget");
  expect(back.session.usage).toMatchObject(server.usage);
  expect(back.session.usage.usd).toBeGreaterThan(0.8);
  expect(back.session.usage.usd).toBeLessThanOrEqual(1.2);
});

test("under a budget in dollars, a request that is cut off has a price", async () => {
  const { session, server } = await startPriced(() => ({ hang: true }), { budgetUsd: 100 });
  const far = session.spawn({ message: "go" });
  await expect.poll(() => server.requests.length).toBe(1);
  await far.interrupt();
  expect(far.usage.usd).toBeGreaterThan(0);
});

test("both sides use the namespace that is set, and one that is missing is named", async () => {
  const [places, env] = [scratch(), { TEMPORAL_NAMESPACE: "other" }];
  Object.assign(places.env, env);
  const tools = [simpleTool("work", () => "ran")];
  const { session, model } = await startRemote({ "*": [work, ({ last }) => last] }, { places, tools, worker: { env } });
  const far = session.spawn({ message: "go" });
  expect((await far.wait()).text).toBe("ran");
  expect(session.state.agents.get(far.path).spec.remote.link).toContain("/namespaces/other/");
  await expect((await workflowOf(session, far.path)).describe()).rejects.toThrow(/not found/);
  await expect(addWorker(places, { model, env: { TEMPORAL_NAMESPACE: "nowhere" } })).rejects.toThrow(/nowhere/);
});

test("an agent's own budget ends it", async () => {
  const { session } = await startRemote(() => ({ calls: work, usage: { output_tokens: 2000 } }), {
    tools: [simpleTool("work", () => "")],
  });
  expect((await session.spawn({ message: "go", tokenBudget: 8000 }).wait()).stop_reason).toBe("budget_exceeded");
});

test.each([
  ["while the session is suspended", () => {}],
  ["just after a resume", (session) => void session.run()],
])("a stop %s ends the workflow, and keeps what the worker did meanwhile", async (_name, before) => {
  const [first, last] = [latch(), latch()];
  const write = (step) => [call("write", { path: `${step}.txt`, content: "" })];
  const script = ({ step }) =>
    step === 0 ? first.pass(write(0)) : step < 3 ? write(step) : last.pass() && { hang: true };
  const tools = codingTools();
  const { session, places } = await startRemote(script, {
    places: repository({ a: "" }),
    gitRemote: bareRepository(),
    tools,
  });
  session.spawn({ name: "far", message: "go" });
  await Promise.all([first.reached, next(session, ({ type }) => type === "requested")]);
  await session.close({ suspend: true });
  first.open();
  await last.reached;

  const back = await start(() => "", { places, resume: session.id, tools });
  before(back.session);
  await back.session.stop();
  const far = back.session.agent("far");
  const { status, tool_calls, branch } = await far.wait();
  expect([status, tool_calls, far.usage.requests]).toEqual(["shutdown", 3, 4]);
  expect((await (await workflowOf(back.session, far.path)).describe()).status.name).toBe("TERMINATED");
  await back.session.close();
  expect(git(places, "ls-tree", "--name-only", branch).split("\n")).toEqual(["0.txt", "1.txt", "2.txt", "a"]);
});

test("a worker's key never enters the workflow's history", async () => {
  const key = "dummy-key-0123456789abcdef";
  const { session } = await startRemote(
    { "*": [work, { error: { status: 400, message: `bad ${key}` } }] },
    { tools: [simpleTool("work", () => `saw ${key}`)], worker: { env: { OPENAI_API_KEY: key } } },
  );
  const far = session.spawn({ message: "go" });
  expect((await far.wait()).error).toContain("bad [redacted]");
  const { events } = await (await workflowOf(session, far.path)).fetchHistory();
  const text = events
    .map(
      (event) =>
        event.workflowExecutionSignaledEventAttributes?.input ?? event.activityTaskCompletedEventAttributes?.result,
    )
    .flatMap((carried) => carried?.payloads.map(({ data }) => Buffer.from(data).toString()) ?? [])
    .join();
  expect([text.includes("saw [redacted]"), text.includes(key)]).toEqual([true, false]);
});

test("mail of twice Temporal's payload limit arrives whole", async () => {
  const { session } = await startRemote(({ text }) => `${count(text, "é")}`, {
    worker: { contextWindow: 1e7 },
    budget: 1e8,
  });
  expect((await session.spawn({ message: "é".repeat(2_200_000) }).wait()).text).toBe("2200000");
});

test("files go out with uncommitted changes, and come back through the merge queue", async () => {
  const places = repository({ "a.txt": "one\n", "gone.txt": "x\n" });
  writeFileSync(join(places.cwd, "draft.txt"), "draft\n");
  const gitRemote = bareRepository();
  const edit = call("bash", { command: "cat draft.txt >> a.txt && rm gone.txt && pwd" });
  const { session } = await startRemote(
    { "*": [[edit], [call("write", { path: "new/b.txt", content: "b\n" })], ({ text }) => text] },
    { places, gitRemote, tools: codingTools(), permissions: "full", worker: { permissions: "full" } },
  );
  const result = await session.spawn({ message: "go", merge: true, check: "test -f new/b.txt" }).wait();
  expect(result).toMatchObject({ status: "completed", merged: true, text: expect.stringContaining("/workers/") });
  expect(git(places, "status", "--short").split("\n")).toEqual(["M a.txt", " D gone.txt", "?? draft.txt", "?? new/"]);
  expect(readFileSync(join(places.cwd, "a.txt"), "utf8")).toBe("one\ndraft\n");
  await expect.poll(() => git({ ...places, cwd: gitRemote }, "for-each-ref")).toBe("");
});

test("a relative git remote is taken from the workspace", async () => {
  const [places, gitRemote] = [repository({ "a.txt": "one\n" }), bareRepository()];
  const { session } = await startRemote(
    { "*": [[call("read", { path: "a.txt" })], ({ last }) => last] },
    { places, gitRemote: relative(places.cwd, gitRemote), tools: codingTools() },
  );
  expect(await session.spawn({ message: "go" }).wait()).toMatchObject({ text: expect.stringMatching(/one$/) });
});

test("a remote agent sees what its own child merged, and its unmerged work is a branch", async () => {
  const places = repository({ "a.txt": "one\n" });
  const write = (path) => [call("write", { path, content: `${path}\n` })];
  const { session } = await startRemote(
    {
      "/root/far": [
        write("far.txt"),
        [spawn("child", { merge: true, run_in_background: false })],
        [call("read", { path: "child.txt" })],
        ({ last }) => last,
      ],
      "/root/far/child": [[call("read", { path: "far.txt" })], write("child.txt"), "done"],
    },
    { places, gitRemote: bareRepository(), tools: codingTools() },
  );
  const { text, branch } = await session.spawn({ name: "far", message: "go" }).wait();
  expect(text).toMatch(/child\.txt$/);
  expect(git(places, "ls-tree", "--name-only", branch).split("\n")).toEqual(["a.txt", "child.txt", "far.txt"]);
  expect(ofType(await eventsOf(session), "tool_finished").filter(({ failed }) => failed)).toEqual([]);
});

test("a worker sets each checkout up, and its sandbox keeps commands inside", async () => {
  const outside = scratch().cwd;
  const command = `cat installed > seen.txt; echo escaped > ${outside}/file`;
  const places = repository({ ".gitignore": "installed\n" });
  const { session } = await startRemote(
    { "*": [[call("bash", { command })], "done"] },
    { places, gitRemote: bareRepository(), tools: codingTools(), worker: { worktreeSetup: "echo yes > installed" } },
  );
  await session.spawn({ message: "go", merge: true }).wait();
  expect(readFileSync(join(places.cwd, "seen.txt"), "utf8")).toBe("yes\n");
  expect([join(places.cwd, "installed"), join(outside, "file")].filter(existsSync)).toEqual([]);
});

test.each([
  ["session", "workspace", []],
  ["session", "full", ["ran"]],
  ["worker", "workspace", []],
  ["worker", "full", ["ran"]],
])("the git filters of the %s in mode %s are bound as its commands are", async (side, permissions, escaped) => {
  const outside = scratch().cwd;
  // Only `made` is filtered, and only the worker makes it, so the session meets it in the mirror.
  const config = `[filter "f"]\nclean = "touch ${outside}/ran; echo filtered"\nsmudge = cat\n`;
  const HOME = scratch({ ".gitconfig": config }).cwd;
  const places = repository({ ".gitattributes": "made filter=f\n" });
  if (side === "session") places.env.HOME = HOME;
  const write = (path) => [call("write", { path, content: "plain\n" })];
  const last = latch();
  const { session } = await startRemote(
    { "*": [write("made"), write("other"), () => last.pass("done")] },
    {
      places,
      gitRemote: bareRepository(),
      tools: codingTools(),
      permissions,
      worker: { permissions, env: side === "worker" ? { HOME } : {} },
    },
  );
  const far = session.spawn({ message: "go" });
  await last.reached;
  const { folder } = session.state.agents.get(far.path).spec.worktree;
  await expect.poll(() => existsSync(join(folder, "other"))).toBe(true);
  expect(readdirSync(outside)).toEqual(escaped);
  last.open();
  expect(git(places, "show", `${(await far.wait()).branch}:made`)).toBe("filtered");
});

test("a role file and a workflow node can be remote", async () => {
  const places = scratch({
    ".covey/agents/far.md":
      "---\nname: far\ndescription: Works elsewhere\nisolation: remote\nrunner: Covey\n---\nWork.",
    "flow.yaml": "nodes:\n  one: { prompt: go, isolation: remote }\n  two: { prompt: go, agent_type: far }",
  });
  const { session } = await startRemote(() => "done", { places, roles: [] });
  expect((await session.runWorkflow(join(places.cwd, "flow.yaml"))).status).toBe("completed");
  expect(ofType(await eventsOf(session), "remote_started")).toHaveLength(2);
});

test("stopping a workflow stops its remote node, whose request is on record", async () => {
  const places = scratch({ "flow.yaml": "nodes:\n  one: { prompt: go }" });
  const { session, model } = await startRemote(() => ({ hang: true }), { places });
  const run = session.runWorkflow(join(places.cwd, "flow.yaml"));
  await expect.poll(() => model.requests.length).toBe(1);
  await session.tasks.stop([...session.state.tasks.keys()][0]);
  await run;
  expect([session.agent("one").status, session.usage.requests]).toEqual(["shutdown", 1]);
  expect(ofType(await eventsOf(session), "remote_started")).toHaveLength(1);
});

test("a session that can't reach the server suspends, and loses no remote work", async () => {
  const gate = latch();
  const { session, places } = await startRemote(() => gate.pass("THE ANSWER"));
  session.spawn({ name: "far", message: "go" });
  await gate.reached;
  await session.close({ suspend: true });
  gate.open();
  const lost = await start(() => "", { places, resume: session.id, temporal: `127.0.0.1:${await freePort()}` });
  expect((await lost.session.run()).suspended).toMatchObject({
    reason: "remote",
    message: expect.stringMatching(/Can't use the Temporal/),
  });
  await lost.session.close();
  const back = await start(() => "", { places, resume: session.id, temporal: inject("temporal") });
  await back.session.run();
  expect((await back.session.agent("far").wait()).text).toBe("THE ANSWER");
});

test("the budget holds while the session is away", async () => {
  const gate = latch();
  const tools = [simpleTool("work", () => gate.pass(""))];
  const { session, model, places } = await startRemote(() => ({ calls: work, usage: { output_tokens: 30_000 } }), {
    tools,
    budget: 600_000,
    contextWindow: 1e6,
  });
  for (const name of "ab") session.spawn({ name, message: "go", tokenBudget: 1e7 });
  await expect.poll(() => model.requests.length).toBe(2);
  await session.close({ suspend: true });
  gate.open();
  for (const path of ["/root/a", "/root/b"]) {
    const workflow = await workflowOf(session, path);
    const isPaused = async () => {
      const last = (await workflow.fetchHistory()).events.findLast(
        (event) => event.activityTaskCompletedEventAttributes,
      );
      return Buffer.from(last?.activityTaskCompletedEventAttributes.result.payloads[0].data ?? "").includes(
        "waitsAfter",
      );
    };
    await expect.poll(isPaused).toBe(true);
  }
  expect(model.usage.output_tokens).toBeGreaterThan(400_000);
  expect(model.usage.output_tokens).toBeLessThanOrEqual(600_000);
  const back = await start(() => "", { places, resume: session.id, tools });
  expect((await back.session.run()).suspended.reason).toBe("budget");
  expect(back.session.usage.output_tokens).toBe(model.usage.output_tokens);
});

test("each missing part gets a message that names it", async () => {
  const errorOf = async (options, places = onQueue(scratch()), worker) => {
    const { session, model } = await start(() => "done", { places, roles: REMOTE_BY_DEFAULT, ...options });
    if (worker) await addWorker(places, { model });
    const wait = async () => (await session.spawn({ message: "go" }).wait()).error;
    return await wait().catch(({ message }) => message);
  };
  const [temporal, tools] = [inject("temporal"), codingTools()];
  const project = () => onQueue(repository({ "a.txt": "" }));
  expect(await errorOf({})).toMatch(/--temporal/);
  expect(await errorOf({ temporal, tools })).toMatch(/--git-remote/);
  expect(await errorOf({ temporal: `127.0.0.1:${await freePort()}` })).toMatch(
    /server at 127.*(doesn't answer|ECONNREFUSED)/,
  );
  expect(await errorOf({ temporal })).toMatch(/No worker polls the task queue/);
  expect(await errorOf({ temporal, tools, gitRemote: scratch().cwd }, project(), true)).toMatch(
    /Can't use the git remote/,
  );
  expect(await errorOf({ temporal, tools, gitRemote: bareRepository() }, project(), true)).toMatch(
    /worker has no git remote/,
  );
});
