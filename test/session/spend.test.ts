import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSession } from "../../src/index.ts";
import { byAgent, call, scriptedModel, startModelServer } from "../../src/testing/index.ts";
import { count, latch, scratch, simpleTool, spawn, start } from "../kit.ts";

const names = (n) => Array.from({ length: n }, (_, index) => `c${index}`);
const fanOut = (n, more) => [
  names(n).map((name) => spawn(name, more)),
  [call("wait_agent", { targets: names(n) })],
  ({ text }) => `${count(text, 'stop_reason="done"')} done`,
];
const weighed = ({ input_tokens, cached_input_tokens, output_tokens }) =>
  input_tokens - 0.9 * cached_input_tokens + output_tokens;

function served(server, { model = "compatible/m", places = scratch(), ...options } = {}) {
  const env = { ...places.env, ANTHROPIC_API_KEY: "dummy", OPENAI_API_KEY: "dummy" };
  return openSession({ ...places, env, model, baseUrl: server.url, ...options });
}

test("a model that always spawns seven children stops under the default limits", async () => {
  const { session } = await start(
    () => ({ calls: names(7).map((name) => spawn(name)), usage: { input_tokens: 6000, cached_input_tokens: 0 } }),
    { modelOptions: { record: false } },
  );
  const result = await session.run("go");
  expect(result.stop_reason).not.toBe("done");
  expect(session.agents()).toHaveLength(201);
  expect(result.tokens).toBeLessThanOrEqual(10_000_000);
});

test.each([
  ["ASCII", "lorem ipsum ".repeat(400)],
  ["CJK", "漢字仮名".repeat(400)],
])(
  "fifty children that read %s text stay within the run's budget, retries and compaction included",
  async (_name, page) => {
    let requests = 0;
    const { session, model } = await start(
      ({ agent, step, system }) => {
        if (++requests % 40 === 0) return { error: { status: 500 } };
        if (system.includes("summarise")) return "A summary.";
        if (agent === "/root")
          return step === 0 ? names(50).map((name) => spawn(name, { tools: ["page"] })) : "waiting";
        return [call("page", {})];
      },
      { tools: [simpleTool("page", () => page)], budget: 500_000, maxRunning: 50, contextWindow: 6000 },
    );
    const result = await session.run("go");
    expect(result).toMatchObject({
      status: "interrupted",
      stop_reason: "budget_exceeded",
      suspended: { reason: "budget" },
    });
    expect(model.requests.some(({ system }) => system.includes("summarise"))).toBe(true);
    expect(weighed(model.usage)).toBeLessThanOrEqual(500_000 * 1.02);
    expect(weighed(model.usage)).toBeGreaterThan(500_000 * 0.95);
  },
);

test("a run at its budget is suspended, and goes on with a larger one", async () => {
  const places = scratch();
  const script = { "/root": fanOut(6, { token_budget: 50_000 }), "*": ["x ".repeat(2000)] };
  const first = await start(script, { places, budget: 6000 });
  const stopped = await first.session.run("go");
  expect(stopped.suspended.reason).toBe("budget");
  await first.session.close();

  const second = await start(script, { places, budget: 100_000, resume: "last" });
  const result = await second.session.run();
  expect(result).toMatchObject({ status: "completed", text: "6 done" });
  expect(result.usage.requests).toBe(first.model.usage.requests + second.model.usage.requests);
});

test("a child's spend counts against its ancestors, and a follow-up can raise its budget", async () => {
  const { session, lastOf } = await start(
    {
      "/root": [
        [spawn("boss", { token_budget: 8000 })],
        [call("wait_agent", {})],
        [call("followup_task", { target: "boss", message: "on", token_budget: 90_000 })],
        "asked",
        "end",
      ],
      "/root/boss": ({ step, task }) => (step === 0 ? [spawn("hand")] : task === "on" ? "finished" : "waiting"),
      "*": () => [call("list_agents", {})],
    },
    { cachedWeight: 1 },
  );
  await session.run("go");
  expect(await session.agent("/root/boss/hand").wait()).toMatchObject({ stop_reason: "budget_exceeded" });
  expect(lastOf("/root").text).toMatch(
    /stop_reason="budget_exceeded" partial="true".* tokens="\d+" budget="8000"[\s\S]*budget="90000".*\nfinished/,
  );
});

test.each(["compatible/m", "anthropic/claude-sonnet-4-5", "openai/gpt-5"])(
  "on %s the session's total equals the server's ledger",
  async (model) => {
    await using server = await startModelServer(
      byAgent({ "/root": fanOut(5), "*": [{ reasoning: "hm", calls: [call("list_agents", {})] }, "done"] }),
    );
    await using session = await served(server, { model });
    const { text, usage } = await session.run("go");
    expect([text, server.rejected]).toEqual(["5 done", []]);
    expect(usage).toMatchObject(server.usage);
    expect(usage.cached_input_tokens).toBeGreaterThan(0);
    expect(usage.usd > 0).toBe(model !== "compatible/m");
  },
);

test("a budget in dollars holds where the price is known, and is refused where it isn't", async () => {
  await using server = await startModelServer(() => ({ text: "word ".repeat(500), calls: [call("list_agents", {})] }));
  await expect(served(server, { budgetUsd: 1 })).rejects.toThrow(/price of compatible\/m is unknown/);
  await using session = await served(server, { model: "anthropic/claude-sonnet-4-5", budgetUsd: 0.2 });
  const { suspended, usage } = await session.run("go");
  expect(suspended.reason).toBe("budget");
  expect(usage.usd).toBeGreaterThan(0.1);
  expect(usage.usd).toBeLessThanOrEqual(0.2);
});

test("a request that a crash cut off counts against a budget in dollars", async () => {
  const asked = latch();
  await using server = await startModelServer(() => asked.pass("Late."));
  const places = scratch();
  const env = { ...places.env, ANTHROPIC_API_KEY: "dummy" };
  const options = { ...places, env, model: "anthropic/claude-sonnet-4-5", baseUrl: server.url, budgetUsd: 5 };
  await using session = await openSession(options);
  session.run("go").catch(() => {});
  await asked.reached;
  const { home } = scratch();
  cpSync(join(places.home, "sessions"), join(home, "sessions"), { recursive: true });
  await using reopened = await openSession({ ...options, home, resume: session.id });
  expect(reopened.usage).toMatchObject({ requests: 1, estimated: true });
  expect(reopened.usage.usd).toBeGreaterThan(0);
});

test("twelve children all finish on a server that admits two at a time, with fewer refusals than answers", async () => {
  const script = byAgent({ "/root": fanOut(12), "*": [{ text: "done", delayMs: 20 }] });
  await using server = await startModelServer(script, { maxConcurrent: 2, retryAfter: 0.05 });
  await using session = await served(server);
  expect((await session.run("go")).text).toBe("12 done");
  expect(server.refused).toBeGreaterThan(0);
  expect(server.refused).toBeLessThan(server.usage.requests);
  // The wait can be long, so a UI must hear of it.
  expect((await Array.fromAsync(session.events())).some(({ error }) => error?.includes("429"))).toBe(true);
});

test("a quota error pauses the tree, lets a working tool finish, and a resume completes the job", async () => {
  let hasQuota = false;
  let writes = 0;
  const quota = { error: { status: 429, code: "insufficient_quota", message: "You exceeded your current quota" } };
  const writing = Promise.withResolvers();
  const tools = [
    simpleTool("write_slowly", async () => {
      writing.resolve();
      await new Promise((resolve) => setTimeout(resolve, 100));
      return `WRITE ${++writes}`;
    }),
  ];
  await using server = await startModelServer(
    byAgent({
      "/root": fanOut(8),
      "/root/c0": [[call("write_slowly", {})], ({ last }) => last],
      "*": () => writing.promise.then(() => (hasQuota ? "done" : quota)),
    }),
  );
  const places = scratch();
  await using first = await served(server, { places, tools, maxRunning: 2 });
  expect((await first.run("go")).suspended).toMatchObject({
    reason: "account",
    message: expect.stringContaining("quota"),
  });
  expect(new Set(server.requests.map(({ agent }) => agent))).toEqual(new Set(["/root", "/root/c0", "/root/c1"]));
  await first.close();

  hasQuota = true;
  await using second = await openSession({ ...places, tools, resume: first.id });
  expect((await second.run()).text).toBe("8 done");
  expect((await second.agent("c0").wait()).text).toBe("WRITE 1");
});

test("a model named in a spawn is used or refused, and a resumed agent keeps it", async () => {
  await using server = await startModelServer(({ model, reasoning }) => `${model} ${reasoning}`);
  const places = scratch();
  await using first = await served(server, { places });
  const child = first.spawn({ name: "a", message: "go", model: "compatible/small", reasoningEffort: "low" });
  expect((await child.wait()).text).toBe("small low");
  expect(() => first.spawn({ message: "go", model: "google/gemini-3-pro" })).toThrow(/needs a key/);
  await first.close();

  await using second = await openSession({ ...places, resume: "last", model: "compatible/large" });
  await second.agent("a").followUp("again");
  expect((await second.agent("a").wait()).text).toBe("small low");
  expect((await second.run("and you?")).text).toMatch(/^large/);
});

test("the host can name more model objects for spawns", async () => {
  const { session } = await start(() => "main", { models: { cheap: scriptedModel(() => "cheap") } });
  expect((await session.spawn({ message: "go", model: "cheap" }).wait()).text).toBe("cheap");
});

test("a budget can't be lowered under a request in flight", async () => {
  const { session } = await start(() => ({ hang: true }));
  const child = session.spawn({ message: "go", tokenBudget: 50_000 });
  await expect(child.followUp("less", { tokenBudget: 4000 })).rejects.toThrow(/can only be raised/);
});
