import { expect, onTestFinished, test, vi } from "vitest";
import { Calls } from "../../src/hosts/mcp/calls.ts";
import { Questions } from "../../src/hosts/mcp/questions.ts";
import { openRoot } from "../../src/index.ts";
import { byAgent, call, scriptedModel } from "../../src/testing/index.ts";
import { scratch, simpleTool } from "../kit.ts";

/** In this process, so that a minute can pass at once. */
async function serve(agents, options) {
  const root = await openRoot({ ...scratch(), model: scriptedModel(byAgent(agents)), wakes: false, ...options });
  const calls = new Calls(root, new Questions());
  onTestFinished(async () => {
    vi.useRealTimers();
    calls.handover.confirmAll();
    await root.close();
  });
  let id = 0;
  const request = () => ({ id: ++id, signal: new AbortController().signal, requestState() {} });
  const use = async (tool, input = {}) => (await calls.answer(tool, input, request())).content[0].text;
  const job = (task_name, more) => use("spawn_agent", { task_name, message: "Job", run_in_background: false, ...more });
  return { root, use, job, rest: () => vi.setSystemTime(Date.now() + 61_000) };
}

test("a host that delegates without pause stays in one run, and a rest begins the next", async () => {
  const { job, rest } = await serve({ "*": ["Done"] }, { maxAgents: 1 });
  expect(await job("a")).toContain("Done");
  expect(await job("b")).toMatch(/--max-agents.*afresh after a minute/s);
  rest();
  expect(await job("b")).toContain("Done");
  expect(await job("c")).toContain("--max-agents");
});

test("only a call that the agent limit refused is told how limits start afresh", async () => {
  const { use, job } = await serve({ "*": ["Done"] }, { maxAgents: 1 });
  expect(await job("a", { agent_type: "--max-agents" })).not.toContain("afresh");
  await job("a");
  expect(await use("interrupt_agent", { target: "--max-agents" })).not.toContain("afresh");
  expect(await use("run_workflow", { workflow: "name: w\nnodes:\n  a:\n    prompt: Job\n" })).toContain("afresh");
});

test("a result that nobody collected is kept for the next run", async () => {
  const { root, use, job, rest } = await serve({ "*": ({ agent }) => `Done by ${agent}` }, { maxAgents: 1 });
  await job("a", { run_in_background: true });
  await expect.poll(() => root.mail.isExpected).toBe(false);
  rest();
  expect(await job("b")).toContain("Done by /root/b");
  expect(await use("wait_agent")).toContain("Done by /root/a");
  expect(await use("wait_agent")).toContain("Nothing to wait for");
});

test("a spent budget holds until its agents are stopped and the host has rested", async () => {
  const tools = [simpleTool("probe", () => "x".repeat(8000))];
  const agents = { "/root/greedy": () => [call("probe")], "*": ["Done"] };
  const { root, use, job, rest } = await serve(agents, { budget: 20_000, tools });
  expect(await job("greedy", { token_budget: 1e6 })).toMatch(/budget.*task_stop/s);
  rest();
  expect(await use("wait_agent")).toMatch(/budget.*task_stop/s);
  await use("task_stop", { task_id: root.session.agent("greedy").id });
  rest();
  expect(await job("next")).toContain("Done");
});
