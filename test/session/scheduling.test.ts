/**
 * Only for local agents, so the remote suite doesn't rerun these: they need thousands of turns, the session's own
 * slots, or a stop that acts within its tick.
 */
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { count, eventsOf, simpleTool, spawn, start } from "../kit.ts";

const wait = (input = {}) => [call("wait_agent", input)];
const ticks = async (n) => {
  for (let i = 0; i < n; i++) await new Promise(setImmediate);
};

test("a wait that races the notification 1,000 times leaves each result in the history once", async () => {
  const { session, model } = await start(
    async ({ agent, step, text }) => {
      const round = Number(agent.match(/\d+/));
      if (agent.endsWith("/child")) return ticks(round % 7).then(() => "THE RESULT");
      if (step === 0) return [spawn("child")];
      if (step === 1) return ticks(round % 5).then(() => (round % 2 ? wait() : wait({ targets: ["child"] })));
      return `saw ${count(text, "THE RESULT")}`;
    },
    { maxAgents: 1000, budget: 1e9, modelOptions: { record: false } },
  );
  const texts = new Set();
  for (let round = 0; round < 1000; round++)
    texts.add((await session.spawn({ name: `p${round}`, message: "go" }).wait()).text);
  expect([...texts]).toEqual(["saw 1"]);
  expect(model.usage.requests).toBe(4000);
});

test("agents that have begun go before new ones", async () => {
  const { session, model } = await start(
    { "*": [[call("work", {})], [call("work", {})], "done"] },
    { maxRunning: 1, tools: [simpleTool("work", () => "")] },
  );
  await Promise.all(["a", "b", "c"].map((name) => session.spawn({ name, message: "go" }).wait()));
  expect(model.requests.map(({ agent }) => agent.at(-1)).join("")).toBe("aaabbbccc");
});

test("with four slots, 1,000 spawns in a row succeed", async () => {
  const { session } = await start(() => "done", { maxRunning: 4, whenFull: "reject", modelOptions: { record: false } });
  for (let index = 0; index < 1000; index++) await session.spawn({ message: "go" }).wait();
  expect(session.agents().filter(({ status }) => status === "completed")).toHaveLength(1000);
});

test("a stop at any event ends all work, with one result for each agent and no unhandled rejection", async () => {
  const script = ({ agent, step }) => {
    if (step === 0)
      return agent.split("/").length < 4 ? [spawn("a"), spawn("b", { run_in_background: false })] : [call("work", {})];
    return step === 1 ? [call("work", {}), ...wait()] : "done";
  };
  for (let moment = 1, wasCut = true; wasCut; moment += 3) {
    const { session } = await start(script, {
      tools: [simpleTool("work", () => new Promise(setImmediate))],
      maxRunning: 2,
    });
    let seen = 0;
    let stoppedAt = Number.POSITIVE_INFINITY;
    session.subscribe(() => {
      if (++seen !== moment) return;
      stoppedAt = session.state.seq;
      session.stop();
    });
    const { text } = await session.run("go");
    await session.close();
    const events = await eventsOf(session);
    const after = events.filter(
      ({ seq, type, subject }) => seq > stoppedAt && (type === "requested" || (type === "tool_started" && subject)),
    );
    expect(after).toEqual([]);
    const results = events.filter(({ type }) => type === "agent_result").map(({ agent }) => agent);
    expect(results.toSorted()).toEqual([...session.state.agents.keys()].toSorted());
    wasCut = Number.isFinite(stoppedAt);
    if (!wasCut) expect([text, results.length]).toEqual(["done", 7]);
  }
});
