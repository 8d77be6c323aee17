import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { expect, inject, onTestFinished, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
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

test("streamed text shows in the session, and an interrupt keeps it", async () => {
  const { session } = await startRemote(() => ({ text: "so far, so good\n", hang: true }));
  const far = session.spawn({ message: "go" });
  await next(session, ({ type }) => type === "delta");
  await far.interrupt();
  expect(await far.wait()).toMatchObject({ status: "interrupted", text: "so far, so good\n" });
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

test("an agent's own budget ends it", async () => {
  const { session } = await startRemote(() => ({ calls: work, usage: { output_tokens: 2000 } }), {
    tools: [simpleTool("work", () => "")],
  });
  expect((await session.spawn({ message: "go", tokenBudget: 8000 }).wait()).stop_reason).toBe("budget_exceeded");
});

test("a stop while the session is suspended ends the workflow", async () => {
  const { session, places } = await startRemote(() => ({ hang: true }));
  session.spawn({ name: "far", message: "go" });
  await next(session, ({ type }) => type === "requested");
  await session.close({ suspend: true });
  const back = await start(() => "", { places, resume: session.id });
  await back.session.stop();
  const workflow = await workflowOf(back.session, "/root/far");
  await expect.poll(async () => (await workflow.describe()).status.name).toBe("TERMINATED");
});

test("a worker's key never enters the workflow's history", async () => {
  const key = "dummy-key-0123456789abcdef";
  const { session } = await startRemote(
    { "*": [work, "done"] },
    { tools: [simpleTool("work", () => `saw ${key}`)], worker: { env: { OPENAI_API_KEY: key } } },
  );
  const far = session.spawn({ message: "go" });
  await far.wait();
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

test("a role file and a workflow node can be remote", async () => {
  const places = scratch({
    ".covey/agents/far.md": "---\nname: far\ndescription: Works elsewhere\nisolation: remote\n---\nWork.",
    "flow.yaml": "nodes:\n  one: { prompt: go, isolation: remote }\n  two: { prompt: go, agent_type: far }",
  });
  const { session } = await startRemote(() => "done", { places, roles: [] });
  expect((await session.runWorkflow(join(places.cwd, "flow.yaml"))).status).toBe("completed");
  expect(ofType(await eventsOf(session), "remote_started")).toHaveLength(2);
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
  expect(await errorOf({ temporal: `127.0.0.1:${await freePort()}` })).toMatch(/Can't use the Temporal server at 127/);
  expect(await errorOf({ temporal })).toMatch(/No worker polls the task queue/);
  expect(await errorOf({ temporal, tools, gitRemote: scratch().cwd }, project(), true)).toMatch(
    /Can't use the git remote/,
  );
  expect(await errorOf({ temporal, tools, gitRemote: bareRepository() }, project(), true)).toMatch(
    /worker has no git remote/,
  );
});
