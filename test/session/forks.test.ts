import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools, openSession } from "../../src/index.ts";
import { byAgent, call, manualClock, startModelServer } from "../../src/testing/index.ts";
import { latch, scratch, spawn, start } from "../kit.ts";

const fork = (name, more) => spawn(name, { fork_turns: "all", ...more });
const withoutBreakpoints = (body) => JSON.parse(body, (key, value) => (key === "cache_control" ? undefined : value));

test.each(["compatible/m", "openai/gpt-5", "anthropic/claude-sonnet-4-5"])(
  "on %s a fork's request starts with its parent's, and its siblings' differ only at the end",
  async (model) => {
    await using server = await startModelServer(
      byAgent({
        "/root": [{ reasoning: "split", calls: ["a", "b", "c"].map((name) => fork(name)) }, "end"],
        "*": () => ({ text: "done", delayMs: 30 }),
      }),
    );
    const places = scratch();
    const env = { ...places.env, ANTHROPIC_API_KEY: "dummy", OPENAI_API_KEY: "dummy" };
    await using session = await openSession({ ...places, env, model, baseUrl: server.url, reasoningEffort: "low" });
    await session.run(`Study this. ${"history ".repeat(5000)}`);
    expect(server.rejected).toEqual([]);

    const [parent, ...forks] = ["/root", "/root/a", "/root/b", "/root/c"].map((path) =>
      server.requests.find(({ agent }) => agent === path),
    );
    const parts = ({ body }) => {
      const { messages, input, ...settings } = withoutBreakpoints(body);
      return { history: JSON.stringify(messages ?? input), settings };
    };
    for (const each of forks) {
      expect(parts(each).settings).toEqual(parts(parent).settings);
      expect(parts(each).history.startsWith(parts(parent).history.slice(0, -1))).toBe(true);
      expect(each.messages.slice(0, -1)).toEqual(forks[0].messages.slice(0, -1));
      expect(each.last).toContain("now a fork");
      expect(each.usage.cached_input_tokens).toBeGreaterThan(parent.usage.input_tokens * 0.95);
    }
  },
);

test("siblings wait until the first fork's response begins, for five seconds at most", async () => {
  const clock = manualClock();
  const [first, second] = [latch(), latch()];
  const { session, model } = await start(
    {
      "/root": [[fork("a"), fork("b")], [fork("c"), fork("d")], "end"],
      "/root/a": () => first.pass("done"),
      "/root/c": () => second.pass("done"),
      "*": () => "done",
    },
    { clock },
  );
  const forks = () => model.requests.map(({ agent }) => agent.slice(6)).join("");
  const run = session.run("go");
  await Promise.all([first.reached, second.reached]);
  await clock.advance(4999);
  expect(forks()).toBe("ac");
  first.open();
  await expect.poll(forks).toBe("acb");
  await clock.advance(1);
  await expect.poll(forks).toBe("acbd");
  second.open();
  await run;
});

test("a fork keeps its parent's tool list, but its limits hold at dispatch, also after compaction", async () => {
  const attempts = [fork("again"), spawn("digest", { fork_turns: "2" }), call("write", { path: "a", content: "" })];
  let tries = 0;
  const { session, requestsOf, model } = await start(
    ({ agent, system, step }) => {
      if (system.includes("summarise")) return "Summary.";
      if (agent === "/root") return step === 0 ? [fork("a", { tools: ["spawn_agent"] })] : "end";
      return ++tries < 3 ? { calls: attempts, usage: { input_tokens: tries === 1 ? 19_000 : 10 } } : "done";
    },
    { tools: codingTools(), contextWindow: 20_000 },
  );
  await session.run("go");
  const [first, compacted, last] = requestsOf("/root/a").filter(({ tools }) => tools.length > 0);
  expect([first.tools, first.cacheKey]).toEqual([model.requests[0].tools, model.requests[0].cacheKey]);
  expect(compacted.text).toContain("Summary.");
  expect(last.last).toMatch(/can't fork again[\s\S]*can't fork again[\s\S]*no tool "write"/);
  expect(session.agents()).toHaveLength(2);
});

test.each([[{ model: "other" }], [{ agent_type: "explorer" }], [{ reasoning_effort: "high" }]])(
  "an exact fork with %o is refused, with the digest as the advice",
  async (difference) => {
    const other = (await start(() => "")).model;
    const { session } = await start({ "/root": [[fork("a", difference)], ({ last }) => last] }, { models: { other } });
    expect((await session.run("go")).text).toMatch(/An exact fork has your.*digest/);
  },
);

test("a digest has the last turns' messages and answers, under the child's own prompt, and no tool calls", async () => {
  const busy = { reasoning: "PRIVATE", text: "NARRATION", calls: [call("list_agents", {})] };
  const { session, lastOf } = await start({
    "/root": ["answer one", busy, "answer two", [spawn("a", { fork_turns: 2, agent_type: "worker" })], "end"],
    "*": ["done"],
  });
  for (const prompt of ["prompt one", "prompt two", "prompt three"]) await session.run(prompt);
  const { text, system } = lastOf("/root/a");
  expect(text).toMatch(/prompt two[\s\S]*answer two[\s\S]*prompt three[\s\S]*Job of a/);
  expect(text).not.toMatch(/one|PRIVATE|NARRATION|list_agents/);
  expect(system).not.toBe(lastOf("/root").system);
});

test("a hundred forks of a 10 MB history add under 1 MB on disk", async () => {
  const places = scratch();
  const options = { places, contextWindow: 1e7, budget: 1e10, maxRunning: 2, modelOptions: { record: false } };
  const size = () =>
    readdirSync(places.home, { recursive: true }).reduce(
      (sum, file) => sum + statSync(join(places.home, file)).size,
      0,
    );
  const first = await start(() => "ok", options);
  await first.session.run("x".repeat(10_000_000));
  await first.session.close();
  const before = size();

  const { session, model } = await start(() => "ok", { ...options, resume: "last" });
  // The strict model would spend most of the test reading the same 10 MB.
  const { doStream } = model;
  const sizes = new Set();
  model.doStream = ({ prompt, ...rest }) => {
    sizes.add(prompt[1].content[0].text.split("\n").at(-1).length);
    return doStream.call(model, { ...rest, prompt: prompt.slice(-1) });
  };
  await Promise.all(Array.from({ length: 100 }, () => session.spawn({ message: "go", forkTurns: "all" }).wait()));
  await session.close();
  expect([...sizes]).toEqual([10_000_000]);
  expect(size() - before).toBeLessThan(1_000_000);
});
