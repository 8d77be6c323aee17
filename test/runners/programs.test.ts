import { describe, expect, test, vi } from "vitest";
import { count, eventsOf, isAlive, next, scratch, start, writeFiles } from "../kit.ts";
import { answer, completed, fakes, ran, said, THREAD } from "./fakes.ts";

vi.setConfig({ testTimeout: 60_000 });

async function child(plays, options = {}, spawn = {}) {
  const { places, starts } = fakes(plays);
  const { session } = await start({}, { places, runner: "codex", ...options });
  return { session, places, starts, agent: session.spawn({ name: "a", message: "Job", ...spawn }) };
}

const piSays = (text, more) => ({
  type: "message_end",
  message: { role: "assistant", content: [{ type: "text", text }], stopReason: "stop", ...more },
});

describe("a program's output", () => {
  test("may split a character, hold stray lines and lack its last newline", async () => {
    const lines = [
      "warning: {not json",
      "{nor this",
      "null",
      ...answer("naïve 日本\u2028語").map((each) => JSON.stringify(each)),
    ];
    const bytes = [...Buffer.from(lines.join("\r\n"))];
    const cut = bytes.indexOf(0xe6) + 1;
    const { agent } = await child([[{ bytes: bytes.slice(0, cut) }, { bytes: bytes.slice(cut) }]]);
    expect(await agent.wait()).toMatchObject({ status: "completed", text: "naïve 日本\u2028語" });
  });

  test.each([
    ["codex", [THREAD, said("Almost")]],
    ["pi", [piSays("Almost"), { type: "agent_end" }]],
    ["acp:agent", [{ tell: "Almost" }]],
  ])("with no final event is an error with the end of stderr: %s", async (runner, moves) => {
    const stderr = `${"noise\n".repeat(5000)}out of memory`;
    const { agent } = await child([[...moves, { stderr, exit: 3 }]], { runner, permissions: "full" });
    const { status, error } = await agent.wait();
    expect(status).toBe("errored");
    expect(error).toMatch(/code 3 and no final event.*out of memory$/s);
    expect(error.length).toBeLessThan(2500);
  });

  test("that ends in a failed request is an error, though Pi exits with 0", async () => {
    const failed = piSays("", { stopReason: "error", errorMessage: "401 bad key" });
    const { agent } = await child([[failed, { type: "agent_settled" }]], { runner: "pi" });
    expect(await agent.wait()).toMatchObject({ status: "errored", error: "401 bad key" });
  });

  test("with no answer in it gives no result", async () => {
    const { agent } = await child([[THREAD, completed()]]);
    expect(await agent.wait()).toMatchObject({ status: "errored", stop_reason: "empty" });
  });

  test("is recorded as calls and one answer, without what was said on the way", async () => {
    const { agent, session } = await child([
      [THREAD, said("Looking"), ran("x", "hi"), said("Hm"), said("Found"), completed(500)],
    ]);
    expect(await agent.wait()).toMatchObject({ text: "Found", tool_calls: 1, tokens: 500 });
    const calls = (await eventsOf(session)).filter(({ type }) => type.startsWith("tool_"));
    expect(calls).toMatchObject([{ tool: "bash", subject: "echo x" }, { body: { text: "hi" } }]);
  });
});

describe("a program's process", () => {
  test("gets its prompt on stdin, and no key", async () => {
    const { places, starts } = fakes([answer("ok")]);
    Object.assign(places.env, { ANTHROPIC_API_KEY: "dummy-a", OPENAI_API_KEY: "dummy-o" });
    const { session } = await start({}, { places, runner: "codex" });
    await session.spawn({ message: "--help $(touch x) `y`" }).wait();
    const [{ args, input, env }] = starts();
    expect(input).toContain("--help $(touch x) `y`");
    expect(JSON.stringify([args, env])).not.toMatch(/touch|dummy/);
    expect(args).toContain('mcp_servers={"covey"={"enabled"=false}}');
  });

  test("gets the key of its model's provider alone", async () => {
    const { places, starts } = fakes([[piSays("ok"), { type: "agent_settled" }]]);
    Object.assign(places.env, { ANTHROPIC_API_KEY: "dummy-a", OPENAI_API_KEY: "dummy-o" });
    const { session } = await start({}, { places, runner: "pi" });
    await session.spawn({ message: "Job", model: "anthropic/claude-haiku-5-5" }).wait();
    const [{ args, env }] = starts();
    expect(args.join(" ")).toContain("--provider anthropic --model claude-haiku-5-5");
    expect(Object.values(env).filter((value) => value.startsWith("dummy"))).toEqual(["dummy-a"]);
  });

  test("that is missing is refused with how to install it", async () => {
    const places = scratch();
    const { session } = await start({}, { places, env: { ...places.env, PATH: places.cwd }, runner: "codex" });
    expect(() => session.spawn({ message: "Job" })).toThrow("npm install -g @openai/codex");
  });

  test.each(["interrupt", "close"])("ends with all that it started, on %s", async (way) => {
    const { agent, session, starts } = await child([[THREAD, said("Working"), { hang: true }]]);
    await next(session, ({ type }) => type === "delta");
    await (way === "close" ? session.close() : agent.interrupt());
    await expect.poll(() => starts()[0].pids.filter(isAlive), { timeout: 20_000 }).toEqual([]);
  });

  test("holds a slot", async () => {
    const { agent, session, starts } = await child([[THREAD, said("Working"), { hang: true }], answer("second")], {
      maxRunning: 1,
    });
    const second = session.spawn({ message: "Job" });
    await next(session, ({ type }) => type === "delta");
    expect([second.activity, starts().length]).toEqual(["queued", 1]);
    await agent.interrupt();
    expect(await second.wait()).toMatchObject({ text: "second" });
  });
});

describe("a program's session", () => {
  test("is reopened by a later process, which sends and charges only what is new", async () => {
    const { agent, session, places, starts } = await child([answer("one", 100), answer("two", 250)]);
    await agent.wait();
    await session.close();
    const again = (await start({}, { places, resume: session.id })).session.agent("/root/a");
    await again.followUp("More");
    expect(await again.wait()).toMatchObject({ text: "two", tokens: 250 });
    expect(starts()[1].args.slice(-3)).toEqual(["resume", "thread-1", "-"]);
    expect(starts().map(({ input }) => [count(input, "Job\n"), count(input, "More")])).toEqual([
      [1, 0],
      [0, 1],
    ]);
  });

  test.each([true, false])("gets mail again after a cut only if it hadn't saved it (saved: %s)", async (saved) => {
    const { agent, session, places, starts } = await child([
      answer("one"),
      [THREAD, said("So"), { hang: true }],
      answer("two"),
    ]);
    await agent.wait();
    await agent.followUp("More");
    await next(session, ({ type }) => type === "delta");
    await session.close({ suspend: true });
    writeFiles(places.env.HOME, {
      ".codex/sessions/2027/01/02/rollout-thread-1.jsonl": saved ? `${starts()[1].input}\n` : "",
    });
    const reopened = (await start({}, { places, resume: session.id })).session;
    await reopened.run();
    expect(await reopened.agent("/root/a").wait()).toMatchObject({ text: "two" });
    expect(count(starts()[2].input, "More")).toBe(saved ? 0 : 1);
  });

  test("is asked again for an answer that misses its schema", async () => {
    const { agent, starts } = await child(
      [answer("seven"), answer('{"n":7}')],
      {},
      { outputSchema: { type: "object" } },
    );
    expect((await agent.wait()).output).toEqual({ n: 7 });
    expect(starts()[1].input).toContain("doesn't fit");
  });

  test("that can't be reopened fails a follow-up, and doesn't start afresh", async () => {
    const play = [{ tell: "one" }, { end: { stopReason: "end_turn" } }];
    const { agent } = await child([play, play], { runner: "acp:agent --forgetful", permissions: "full" });
    expect(await agent.wait()).toMatchObject({ text: "one" });
    await agent.followUp("More");
    expect((await agent.wait()).error).toContain("can't reopen a session");
  });
});

describe("a program that never stops", () => {
  const endless = [THREAD, ...Array.from({ length: 12 }, (_, n) => ran(`c${n}`, "x".repeat(9000))), { hang: true }];

  test("is ended by its budget, and charged an estimate", async () => {
    const { agent } = await child([endless], {}, { tokenBudget: 20_000 });
    expect(await agent.wait()).toMatchObject({ stop_reason: "budget_exceeded", partial: true });
    expect(agent.usage.estimated).toBe(true);
    expect(agent.usage.input_tokens).toBeGreaterThan(19_000);
  });

  test("is ended by the step limit", async () => {
    const { agent } = await child([endless], { maxSteps: 3 });
    expect(await agent.wait()).toMatchObject({ stop_reason: "max_steps" });
  });

  test("suspends the run at its budget, and goes on under a larger one", async () => {
    const { agent, session } = await child([endless, answer("done")], { budget: 20_000 }, { tokenBudget: 1_000_000 });
    await expect(agent.wait()).rejects.toThrow("suspended");
    session.setBudget({ budget: 1_000_000 });
    await session.run();
    expect(await agent.wait()).toMatchObject({ stop_reason: "done", text: "done" });
  });
});
