import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, latch, next, repository, simpleTool, spawn, start, writeFiles } from "../kit.ts";

const echo = ({ last }) => last;
const writer = ({ step }) => (step === 0 ? [call("write", { path: "new", content: "x" })] : "Written.");
const CHECKED = { isolation: "worktree", merge: true, check: "test -e fixture" };

const open = (script, { places = repository({ f: "" }), tools = [], ...options } = {}) =>
  start(
    { "/root/a": writer, ...script },
    { places, tools: [...codingTools(), ...tools], permissions: "full", ...options },
  );

/** A child that failed its check, which would now pass. */
async function failed(script) {
  const started = await open(script);
  const a = started.session.spawn({ name: "a", message: "go", ...CHECKED });
  const before = await a.wait();
  writeFiles(started.places.cwd, { fixture: "" });
  return { ...started, a, before };
}

test("a child that failed its check is shown as merged after a later merge, in a later process too", async () => {
  const { session, a, before, places } = await failed();
  expect(before.stop_reason).toBe("check_failed");
  await a.merge();
  expect([a.status, existsSync(join(places.cwd, "new"))]).toEqual(["completed", true]);
  await session.close();

  const again = await open({}, { places, resume: "last" });
  expect(await again.session.agent("a").wait()).toMatchObject({
    status: "completed",
    stop_reason: "done",
    merged: true,
    branch: undefined,
    worktree: undefined,
    error: undefined,
  });
});

test("an undo shows the child as it was, on its branch", async () => {
  const { a, before } = await failed();
  await a.merge();
  await a.undoMerge();
  expect(a.status).toBe("errored");
  expect(await a.wait()).toMatchObject({ stop_reason: "check_failed", merged: undefined, branch: before.branch });
});

test("work that was merged when its child ended is on its branch again after an undo", async () => {
  const { session } = await open();
  const a = session.spawn({ name: "a", message: "go", isolation: "worktree", merge: true });
  await a.wait();
  await a.undoMerge();
  expect(await a.wait()).toMatchObject({ stop_reason: "done", merged: undefined, branch: `covey/${a.id}-a` });
});

test("partial work that is merged stays partial", async () => {
  const { session, places } = await open({}, { maxSteps: 1 });
  const a = session.spawn({ name: "a", message: "go", isolation: "worktree" });
  await a.wait();
  await a.merge();
  expect(await a.wait()).toMatchObject({ stop_reason: "max_steps", partial: true, merged: true });
  expect(existsSync(join(places.cwd, "new"))).toBe(true);
});

test("after merge_agent, list_agents and wait_agent say merged, and earlier mail stays as it was", async () => {
  const { session, lastOf } = await open({
    "/root": [
      [spawn("a", { ...CHECKED, run_in_background: false })],
      [call("write", { path: "fixture", content: "" })],
      [call("merge_agent", { target: "a" })],
      [call("list_agents", {}), call("wait_agent", { targets: ["a"] })],
      echo,
    ],
  });
  const { text } = await session.run("go");
  expect(count(text, ": completed, done, merged,")).toBe(2);
  const history = JSON.stringify(lastOf("/root").messages);
  expect(history).toContain("check_failed");
  expect(history).not.toContain("The user merged");
});

test("the parent and the child hear of the user's undo when they next work, and no sooner", async () => {
  const root = [[spawn("a", { isolation: "worktree", merge: true, run_in_background: false })], "Merged.", echo];
  const first = await open({ "/root": root });
  await first.session.run("go");
  await first.session.agent("a").undoMerge();
  await first.session.close({ suspend: true });

  const { session, model, lastOf } = await open({ "/root": root }, { places: first.places, resume: "last" });
  await session.run();
  expect(model.requests).toEqual([]);
  expect((await session.run("And now?")).text).toContain("The user undid the merge of the work of /root/a");
  await session.agent("a").followUp("Go on.");
  await session.run();
  expect(lastOf("/root/a").last).toContain("The user undid the merge of your work");
});

test("the user's merge doesn't wake a parent that has answered and waits for another child", async () => {
  const held = latch();
  const { session, requestsOf, lastOf } = await open({
    "/root": [[spawn("a", { isolation: "worktree", run_in_background: false }), spawn("b")], "Waiting.", echo],
    "/root/b": () => held.pass("Late."),
  });
  const run = session.run("go");
  await next(session, ({ type, agent }) => type === "turn_ended" && agent === "/root");
  await session.agent("a").merge();
  held.open();
  await run;
  expect(requestsOf("/root")).toHaveLength(3);
  expect(lastOf("/root").last).toMatch(/The user merged the work of \/root\/a into your files.*Late\./s);
});

async function failedNode(node = {}, more = {}, tools = []) {
  const nodes = { a: { prompt: "go", ...CHECKED, ...node }, ...more };
  const places = repository({ "flow.yaml": JSON.stringify({ nodes }) });
  return await open({ "*": writer, "/root/hold": [[call("hold", {})], "Held."] }, { places, tools });
}

test("a node whose work the user has merged counts as completed, so a resume runs only what needs it", async () => {
  const { session, places, model } = await failedNode({}, { b: { needs: "a", run: "cp new copy" } });
  await session.runWorkflow("flow.yaml");
  writeFiles(places.cwd, { fixture: "" });
  await session.agent("a").merge();
  const asked = model.requests.length;
  expect((await session.run()).text).toContain("2 completed");
  expect(model.requests).toHaveLength(asked);
  expect(existsSync(join(places.cwd, "copy"))).toBe(true);
});

test("a node whose merge was undone runs again", async () => {
  const { session, places, model } = await failedNode();
  await session.runWorkflow("flow.yaml");
  writeFiles(places.cwd, { fixture: "" });
  await session.agent("a").merge();
  await session.agent("a").undoMerge();
  await session.run();
  expect(new Set(model.requests.map(({ agent }) => agent)).size).toBe(2);
});

test("a workflow's summary counts an element that was merged while other nodes ran", async () => {
  const held = latch();
  const hold = simpleTool("hold", () => held.pass("ok"), { readOnly: true });
  const { session, places } = await failedNode({ for_each: ["x"] }, { hold: { prompt: "hold" } }, [hold]);
  const run = session.runWorkflow("flow.yaml");
  const result = next(session, ({ type, stop_reason }) => type === "agent_result" && stop_reason === "check_failed");
  await next(session, ({ type, node }) => type === "node_ended" && node === "a");
  writeFiles(places.cwd, { fixture: "" });
  await session.agent((await result).agent).merge();
  held.open();
  expect(await run).toMatchObject({ stop_reason: "done", nodes: { a: { status: "completed" } } });
});
