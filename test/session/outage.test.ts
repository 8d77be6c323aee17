import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { doingOf } from "../../src/display/agents.ts";
import { openSession } from "../../src/index.ts";
import { byAgent, call, manualClock, startModelServer } from "../../src/testing/index.ts";
import { count, scratch, spawn, start } from "../kit.ts";

const DOWN = { error: { status: 503, message: "Unavailable" } };
const NAMES = ["a", "b", "c"];
const isProbe = ({ last }) => last === "Say OK.";
const fanOut = byAgent({
  "/root": [
    NAMES.map((name) => spawn(name)),
    [call("wait_agent", { targets: NAMES })],
    ({ text }) => `${count(text, 'stop_reason="done"')} done`,
  ],
  "*": ["Done."],
});

/** Lets the clock run until the promise settles. */
async function passUntil(clock, promise) {
  let isSettled = false;
  const settled = promise.finally(() => (isSettled = true));
  while (!isSettled) await clock.advance(clock.pending > 0 ? 100 : 0);
  return settled;
}

/** A fan-out whose provider goes down at the first request of a child, until `provider.isBack`. */
async function stage(options = {}) {
  const clock = manualClock();
  const provider = { isBack: false, failed: [] };
  const script = (request) => {
    const hasBegun = provider.failed.length > 0 || request.agent !== "/root";
    if (provider.isBack || !hasBegun) return isProbe(request) ? "OK" : fanOut(request);
    provider.failed.push({ agent: request.agent, at: clock.now(), isProbe: isProbe(request) });
    return DOWN;
  };
  const pass = (ms) => passUntil(clock, new Promise((resolve) => clock.after(ms, resolve)));
  return { ...(await start(script, { clock, ...options })), clock, provider, pass };
}

test("agents wait out an outage together, show its cause, and all go on", async () => {
  const { session, clock, provider, pass } = await stage();
  const run = session.run("Go");
  await pass(300_000);
  const second = NAMES.map((name) => provider.failed.filter(({ agent }) => agent === `/root/${name}`)[4].at);
  expect(new Set(second).size).toBeGreaterThan(1);
  const late = provider.failed.filter(({ at }) => at > 120_000);
  expect(late.every(({ isProbe }) => isProbe)).toBe(true);
  expect(late.length).toBeLessThanOrEqual(12);
  const doing = NAMES.map((name) => doingOf(session.state.agents.get(`/root/${name}`), session.state));
  expect(doing).toEqual(NAMES.map(() => expect.stringMatching(/^retrying: .*Unavailable/)));
  provider.isBack = true;
  expect(await passUntil(clock, run)).toMatchObject({ status: "completed", text: "3 done" });
});

test("after ten minutes the run is suspended, and one resume continues every agent", async () => {
  const { session, clock, places } = await stage();
  const { suspended } = await passUntil(clock, session.run("Go"));
  expect(suspended).toEqual({ reason: "outage", message: expect.stringMatching(/10 minutes.*Unavailable/) });
  expect(Math.floor(clock.now() / 60_000)).toBe(10);
  await session.close();
  const second = await start(fanOut, { places, resume: "last" });
  expect((await second.session.run()).text).toBe("3 done");
});

test("a workflow is suspended by an outage, and its nodes go on", async () => {
  const { session, clock, provider, places } = await stage();
  const nodes = { a: { prompt: "a" }, b: { prompt: "b" }, c: { prompt: "c", needs: ["a", "b"] } };
  const file = join(places.cwd, "flow.yaml");
  writeFileSync(file, JSON.stringify({ name: "flow", nodes }));
  expect((await passUntil(clock, session.runWorkflow(file))).suspended.reason).toBe("outage");
  provider.isBack = true;
  expect(await passUntil(clock, session.runWorkflow(file, { resume: true }))).toMatchObject({ status: "completed" });
  expect(session.agents().map(({ path }) => path)).toEqual(["/root", "/root/a", "/root/b", "/root/c"]);
});

test("the others go on when the agent that probes is stopped", async () => {
  const { session, clock, provider, pass } = await stage();
  const children = NAMES.map((name) => session.spawn({ name, message: "Go" }));
  await pass(60_000);
  const prober = children.find(({ path }) => session.state.agents.get(path).pending.fault.startsWith("Waiting up to"));
  await prober.stop();
  provider.isBack = true;
  const rest = Promise.all(children.filter((child) => child !== prober).map((child) => child.wait()));
  expect(await passUntil(clock, rest)).toMatchObject([{ text: "Done." }, { text: "Done." }]);
});

test("a request that fails while the model answers others fails its agent alone", async () => {
  const clock = manualClock();
  const script = (request) => (request.agent === "/root/b" ? DOWN : isProbe(request) ? "OK" : fanOut(request));
  const { session, requestsOf } = await start(script, { clock, retries: 2 });
  expect((await passUntil(clock, session.run("Go"))).text).toBe("2 done");
  expect(requestsOf("/root/b")).toHaveLength(4);
});

test("a model whose answers always break off is not waited for", async () => {
  const clock = manualClock();
  const { session } = await start(() => ({ text: "Half", finish: "none" }), { clock });
  expect((await passUntil(clock, session.run("Go"))).stop_reason).toBe("error");
});

test("with no retries, the first fault fails the agent", async () => {
  const { session, model } = await start(() => DOWN, { retries: 0 });
  expect((await session.run("Go")).stop_reason).toBe("error");
  expect(model.requests).toHaveLength(1);
});

test("an address is waited for only if it has ever answered, also before a resume", async () => {
  const [clock, places] = [manualClock(), scratch()];
  const server = await startModelServer(() => "Hello.");
  const options = { ...places, clock, model: "compatible/m", baseUrl: server.url };
  await using first = await openSession(options);
  await first.run("Hi");
  await first.close();
  await server[Symbol.asyncDispose]();

  await using fresh = await openSession(options);
  expect((await passUntil(clock, fresh.run("Hi"))).error).toContain("Can't reach");
  await using resumed = await openSession({ ...options, resume: first.id });
  expect((await passUntil(clock, resumed.run("Hi again"))).suspended.reason).toBe("outage");
});

test.each(["compatible/m", "openai/gpt-5", "anthropic/claude-sonnet-4-5"])(
  "a base URL that leads to a web page is not waited for, with %s",
  async (model) => {
    const [clock, places] = [manualClock(), scratch()];
    await using site = createServer((_request, response) =>
      response.setHeader("content-type", "text/html").end("<p>Hi"),
    );
    await once(site.listen(0, "127.0.0.1"), "listening");
    const env = { ...places.env, OPENAI_API_KEY: "dummy", ANTHROPIC_API_KEY: "dummy" };
    const baseUrl = `http://127.0.0.1:${site.address().port}`;
    await using session = await openSession({ ...places, env, clock, model, baseUrl, streamTimeout: 1e6 });
    expect((await passUntil(clock, session.run("Hi"))).error).toMatch(/no stream|web page/);
  },
);
