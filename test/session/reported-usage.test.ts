import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { openSession } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { scratch, simpleTool, start } from "../kit.ts";

const tools = [simpleTool("page", ({ step }) => `${step} ${"lorem ipsum ".repeat(300)}`)];

async function readPages(usage) {
  const script = ({ step }) => ({ text: `Page ${step}.`, calls: [call("page")], usage });
  const { session, model } = await start(script, { tools, budget: 60_000, cachedWeight: 1 });
  return { result: await session.run("Go"), requests: model.requests.length };
}

test.each([
  ["negative", { output_tokens: -1e6 }],
  ["more cached than sent", { input_tokens: 50, cached_input_tokens: 5000 }],
  ["always one token", { input_tokens: 1, cached_input_tokens: 0, cache_write_tokens: 0, output_tokens: 0 }],
  ["constant", { input_tokens: 2000, cached_input_tokens: 0, cache_write_tokens: 0 }],
])("a budget holds on estimates when usage is %s", async (_name, usage) => {
  const [honest, { result, requests }] = [await readPages(undefined), await readPages(usage)];
  expect(honest.result.usage.estimated).toBeUndefined();
  expect(result).toMatchObject({ suspended: { reason: "budget" }, usage: { estimated: true } });
  expect(requests).toBeLessThanOrEqual(honest.requests + 1);
});

test("what a provider billed is kept when its counts are replaced", async () => {
  const choices = [{ index: 0, delta: { content: "Hi." }, finish_reason: "stop" }];
  const chunk = JSON.stringify({ choices, usage: { prompt_tokens: 1, completion_tokens: 0, cost: 0.5 } });
  await using server = createServer((_request, response) => response.end(`data: ${chunk}\n\ndata: [DONE]\n\n`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const places = scratch();
  const env = { ...places.env, OPENROUTER_API_KEY: "dummy" };
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  await using session = await openSession({ ...places, env, baseUrl, model: "openrouter/a/unlisted" });
  expect((await session.run("Go")).usage).toMatchObject({ estimated: true, usd: 0.5 });
});
