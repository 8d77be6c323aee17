import { expect, test, vi } from "vitest";
import { manualClock } from "../../src/testing/index.ts";
import { connect, said, user } from "./clients.ts";

const long = "word".repeat(2000);
const marked = (message) => ({ ...message, providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } });
const input = async (peer, prompt, more) => (await peer.ask(prompt, { tools: [], ...more })).usage.inputTokens;

test.each(["scripted", "chat", "responses"])("%s caches an exact prefix under its key", async (client) => {
  await using peer = await connect(client, () => "Fine.");
  const read = async (prompt, promptCacheKey = "one") =>
    (await input(peer, prompt, { openai: { promptCacheKey } })).cacheRead;
  expect(await read([user(long)])).toBe(0);
  expect(await read([user(long), said("Fine."), user("more")])).toBe(2000);
  expect(await read([user(`${long} and more`)])).toBe(1920);
  expect(await read([user(`x${long}`)])).toBe(0);
  expect(await read([user(long)], "two")).toBe(0);
  await read([user("short")]);
  expect(await read([user("short")])).toBe(0);
  expect(peer.ledger.usage.cached_input_tokens).toBe(3920);
});

test.each(["scripted", "anthropic"])("%s serves a prefix only once its response has begun", async (client) => {
  const clock = manualClock();
  await using peer = await connect(client, ({ last }) => ({ text: "Fine.", delayMs: last === "slow" ? 200 : 0 }), {
    clock,
  });
  const start = [marked(user(long)), said("Fine.")];
  const siblings = Promise.all([1, 2].map(() => input(peer, [...start, user("slow")])));
  await vi.waitFor(() => expect(clock.pending).toBe(2), 4000);
  await clock.advance(200);
  expect(await siblings).toMatchObject([{ cacheRead: 0 }, { cacheRead: 0 }]);
  expect((await input(peer, [...start, user("next")])).cacheRead).toBeGreaterThanOrEqual(2000);
});

test("anthropic caches at breakpoints only, each of which looks back 20 blocks", async () => {
  await using peer = await connect("anthropic", () => "Fine.");
  const extended = (blocks) => [user(long), marked(user(...Array(blocks).fill("more")))];
  expect(await input(peer, [user(long)])).toMatchObject({ cacheRead: 0, cacheWrite: 0, noCache: 2000 });
  expect(await input(peer, [marked(user(long))])).toMatchObject({ cacheRead: 0, cacheWrite: 2000, noCache: 0 });
  expect(await input(peer, [user(long)])).toMatchObject({ cacheRead: 0 });
  expect(await input(peer, extended(20))).toMatchObject({ cacheRead: 0, cacheWrite: 2020 });
  expect(await input(peer, extended(19))).toMatchObject({ cacheRead: 2000, cacheWrite: 19, total: 2019 });
});
