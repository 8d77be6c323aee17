import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openRoot, openSession } from "../../src/index.ts";
import { byAgent, call, scriptedModel } from "../../src/testing/index.ts";
import { eventsOf, latch, scratch, simpleTool } from "../kit.ts";

async function open(agents, { places = scratch(), ...options } = {}) {
  const model = scriptedModel(byAgent(agents));
  const root = await openRoot({ ...places, model, ...options });
  onTestFinished(async () => {
    await root.close();
    expect(model.rejected).toEqual([]);
  });
  const spawn = (name, more) => root.call("spawn_agent", { task_name: name, message: `Job of ${name}`, ...more });
  return { root, model, places, spawn };
}

test("calls are journaled in pairs, and a wait beside spawns comes after them", async () => {
  const { root, spawn } = await open({ "*": ({ task }) => `Did: ${task}` });
  root.begin("Split it");
  const [, , waited] = await Promise.all([spawn("a"), spawn("b"), root.call("wait_agent", { targets: ["a", "b"] })]);
  expect(waited.text).toMatch(/^<task-notification agent="\/root\/a".*Did: Job of a.*Did: Job of b/s);
  root.mail.confirm(waited.receipt);
  await root.end("Both are done.");

  const own = (await eventsOf(root.session)).filter(({ agent }) => agent === "/root");
  const calls = (kind) => own.filter(({ type }) => type === kind).map(({ call }) => call);
  expect(calls("tool_started")).toHaveLength(3);
  expect(calls("tool_finished").sort()).toEqual(calls("tool_started").sort());
  expect(own.at(-1)).toMatchObject({ type: "agent_result", status: "completed", body: { text: "Both are done." } });
  expect(root.session.usage.requests).toBe(2);
});

test("a prompt right after an answer begins a new run", async () => {
  const { root, spawn } = await open({ "*": ["Done"] }, { maxAgents: 1 });
  for (const name of ["a", "b"]) {
    root.begin("Go");
    const { text, receipt } = await spawn(name, { run_in_background: false });
    expect(text).toContain("Done");
    root.mail.confirm(receipt);
    await root.end("Over");
  }
});

test("the host gets only Covey's own tools, under the session's rules", async () => {
  const options = { tools: [simpleTool("probe", () => "ran")], deny: ["list_agents"] };
  const { root } = await open({}, options);
  expect(root.tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["wait_agent", "run_workflow"]));
  expect(await root.call("probe", {})).toMatchObject({ failed: true, text: expect.stringContaining("no tool") });
  expect(await root.call("list_agents")).toMatchObject({ failed: true });
  expect((await root.call("spawn_agent", { mesage: "x" })).text).toContain("use message");
});

test("lent mail is shown nowhere else, and waits again once it is released", async () => {
  const { root, spawn } = await open({ "*": ["Found it"] });
  await spawn("a");
  const pushed = await root.mail.next();
  expect(pushed.text).toContain("Found it");
  expect((await root.call("wait_agent", {})).text).toContain("Nothing to wait for");
  root.mail.release(pushed.receipt);
  const waited = await root.call("wait_agent", {});
  expect(waited).toEqual({ ...pushed, failed: false, statuses: { "/root/a": "completed" } });
  expect(await root.mail.take()).toBeUndefined();
});

test("a wait that is cancelled, early or just as its result comes, loses nothing", async () => {
  const gate = latch();
  const { root, spawn } = await open({ "*": () => gate.pass("Found it") });
  await spawn("a");
  expect(await root.call("wait_agent", {}, AbortSignal.timeout(10))).toMatchObject({ failed: true, receipt: [] });
  const late = new AbortController();
  root.session.subscribe(({ type }) => type === "agent_result" && late.abort());
  const waiting = root.call("wait_agent", {}, late.signal);
  gate.open();
  expect(await waiting).toMatchObject({ failed: true, receipt: [] });
  expect((await root.call("wait_agent", {})).text).toContain("Found it");
});

test("after a restart, confirmed mail is gone, lent mail is back, and children go on", async () => {
  const first = await open({ "/root/slow": [{ hang: true }], "*": ({ task }) => `Did: ${task}` });
  first.root.mail.confirm((await first.spawn("had", { run_in_background: false })).receipt);
  await first.spawn("lent", { run_in_background: false });
  await first.spawn("slow");
  const cut = first.root.call("wait_agent", {});
  await first.root.close({ suspend: true });
  expect(await cut).toMatchObject({ failed: true });

  const { root } = await open({ "*": ["Slow is done"] }, { places: first.places, resume: first.root.session.id });
  const { text } = await root.call("wait_agent", { targets: ["had", "lent", "slow"] });
  expect(text.match(/Did: .*|Slow is done/g)).toEqual(["Did: Job of lent", "Slow is done"]);
});

test("a result reaches an idle root's subscriber", async () => {
  const gate = latch();
  const { root, spawn } = await open({ "*": () => gate.pass("Found it") });
  await spawn("a");
  await root.end("Started.");
  const heard = new Promise((resolve) => root.mail.subscribe(() => resolve(root.mail.take())));
  gate.open();
  expect((await heard).text).toContain("Found it");
});

test("a child's message ends a wait, and comes with it", async () => {
  const moves = [[call("send_message", { target: "/root", message: "Halfway" })], { hang: true }];
  const { root, spawn } = await open({ "*": moves });
  await spawn("a");
  expect((await root.call("wait_agent", {})).text).toMatch(/^steered.*<message from="\/root\/a">\nHalfway/s);
});

test("an exact fork is refused, and a digest has the host's prompts and answers", async () => {
  const { root, spawn, model } = await open({ "*": ["Done"] });
  root.begin("The colour is teal");
  await root.end("Noted that.");
  root.begin("Go on");
  expect((await spawn("a", { fork_turns: "all" })).text).toContain("An exact fork needs a history that Covey has run");
  await spawn("b", { fork_turns: "2", run_in_background: false });
  expect(model.requests[0].text).toMatch(/The colour is teal.*Noted that.*Go on/s);
});

test("a wait tells of a spent budget, and the work goes on under a larger one", async () => {
  const { root, spawn } = await open({ "*": ["Done"] }, { budget: 100 });
  await spawn("a", { token_budget: 100_000 });
  expect((await root.call("wait_agent", {})).text).toMatch(/suspended.*budget/);
  root.session.setBudget({ budget: 100_000 });
  expect((await root.call("wait_agent", {})).text).toContain("Done");
});

test("only a host can go on with a host's session, and an unused one leaves nothing", async () => {
  const { root, spawn, places, model } = await open({ "*": ["Done"] });
  await spawn("a", { run_in_background: false });
  await root.close();
  await using reopened = await openSession({ ...places, model, resume: root.session.id });
  expect((await reopened.run("More")).error).toContain("root is another program");

  const plain = await openSession({ ...places, model });
  await plain.close();
  await expect(openRoot({ ...places, model, resume: plain.id })).rejects.toThrow("covey resume");

  const unused = await openRoot({ ...places, model });
  unused.begin("Hello");
  await unused.close();
  expect(existsSync(join(places.home, "sessions", root.session.id))).toBe(true);
  expect(existsSync(join(places.home, "sessions", unused.session.id))).toBe(false);
});
