import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { ask, failureOf, manualClock, OK, open, serve } from "./fixtures.ts";

test.each([1, 4])("12 callers of %i requests get past a server that admits two", { timeout: 30_000 }, async (each) => {
  let [active, refusals] = [0, 0];
  const { url } = await serve((response) => {
    if (active === 2) {
      refusals++;
      return response.writeHead(429, { "retry-after-ms": "20" }).end();
    }
    active++;
    setTimeout(() => {
      active--;
      response.end(OK);
    }, 10);
  });
  const caller = async () => {
    const model = open("compatible/x", url);
    for (let i = 0; i < each; i++) expect((await ask(model)).finish).toBe("stop");
  };
  await Promise.all(Array.from({ length: 12 }, caller));
  expect(refusals).toBeLessThan(12 * each);
});

/** A scripted AI SDK model that refuses while `refusal` is set. */
function limited(refusal) {
  const clock = manualClock();
  const state = { refusal, times: [], active: 0, peak: 0 };
  const finish = { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
  async function doStream() {
    state.times.push(clock.now());
    if (state.refusal) throw { message: "Slow down", ...state.refusal };
    state.peak = Math.max(state.peak, ++state.active);
    await tick();
    state.active--;
    return { stream: ReadableStream.from([finish]) };
  }
  const model = open({ specificationVersion: "v4", provider: "own", modelId: "m", doStream }, undefined, { clock });
  const pass = async (seconds) => {
    for (let i = 0; i < seconds; i++) await tick().then(() => clock.advance(1000));
  };
  return { model, clock, state, pass };
}

test.each([
  { responseHeaders: { "retry-after": "7" } },
  { responseHeaders: { "retry-after": new Date(7000).toUTCString() } },
  { responseHeaders: { "retry-after": "1", "retry-after-ms": "7000" } },
  { responseBody: '{"error":{"details":[{"retryDelay": "7s"}]}}' },
])("everyone waits out %j", async (fields) => {
  const { model, state, pass } = limited({ statusCode: 429, ...fields });
  const refused = ask(model);
  await pass(1);
  state.refusal = undefined;
  await Promise.all([refused, ask(model), pass(6)]);
  expect(state.times).toEqual([0, 7000, 7000]);
});

test("concurrency rises again after an overload", async () => {
  const { model, state, pass } = limited({ statusCode: 529 });
  const replies = Array.from({ length: 100 }, () => ask(model));
  await tick();
  state.refusal = undefined;
  await pass(1);
  await Promise.race(replies);
  expect(state.peak).toBe(1);
  await Promise.all(replies);
  expect(state.peak).toBeGreaterThan(16);
});

test("backs off, and gives up on all who wait after ten minutes", async () => {
  const { model, state, clock, pass } = limited({ statusCode: 429 });
  const failures = Promise.all([failureOf(ask(model)), failureOf(ask(model))]);
  await pass(700);
  for (const error of await failures) {
    expect(error).toMatchObject({ fault: "account", message: expect.stringMatching(/10 minutes.*Slow down/) });
  }
  expect(state.times.slice(0, 5)).toEqual([0, 0, 1000, 3000, 7000]);
  expect(clock.timers.size).toBe(0);
});

test("an abort ends a wait and leaves no timer", async () => {
  const { model, clock } = limited({ statusCode: 429 });
  const controller = new AbortController();
  const failure = failureOf(ask(model, {}, { signal: controller.signal }));
  await tick();
  controller.abort("stop");
  expect(await failure).toBe("stop");
  expect(clock.timers.size).toBe(0);
});

test("a limit on one key holds up those who share it, and nobody else", async () => {
  const clock = manualClock();
  const { url, requests } = await serve((response, _, count) =>
    count === 1 ? response.writeHead(429, { "retry-after": "60" }).end() : response.end(OK),
  );
  const askWith = (key, options?) =>
    ask(open("compatible/x", url, { clock, env: { COVEY_API_KEY: key } }), {}, options);
  const limit = Promise.withResolvers();
  const refused = askWith("dummy-a", { onLimited: limit.resolve });
  await limit.promise;
  const held = askWith("dummy-a");
  await askWith("dummy-b");
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer dummy-a", "Bearer dummy-b"]);
  clock.advance(60_000);
  await Promise.all([refused, held]);
});
