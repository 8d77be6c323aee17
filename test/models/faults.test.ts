import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { ask, chunk, env, failureOf, manualClock, OK, open, serve, serveStream, sse } from "./fixtures.ts";

vi.setConfig({ testTimeout: 30_000 });

test.each([
  [400, { message: "prompt is too long: 210000 tokens > 200000 maximum" }, "overflow"],
  [400, { message: "Your input exceeds the context window of this model." }, "overflow"],
  [400, { message: "This model's maximum context length is 131072 tokens." }, "overflow"],
  [400, { message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." }, "overflow"],
  [400, { message: "request (9000 tokens) exceeds the available context size (8192 tokens)" }, "overflow"],
  [402, { message: "Pay" }, "account"],
  [403, { message: "No" }, "account"],
  [429, { message: "You exceeded your current quota", code: "insufficient_quota" }, "account"],
  [429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }, "account"],
  [400, { message: "Your credit balance is too low" }, "account"],
  [400, { message: "API key not valid.", details: [{ reason: "API_KEY_INVALID" }] }, "account"],
  [404, "model 'x' not found", "fatal"],
  [400, { message: "tools.0: bad schema" }, "fatal"],
  [307, "moved", "fatal"],
  [500, { message: "oops" }, "transient"],
  [503, { message: "Loading model" }, "transient"],
])("HTTP %i with %j is %s", async (status, error, fault) => {
  const { url, requests } = await serve((response) => response.writeHead(status).end(JSON.stringify({ error })));
  expect(await failureOf(ask(open("compatible/x", url)))).toMatchObject({ name: "ModelError", fault });
  expect(requests).toHaveLength(1);
});

const anthropicStart = sse(
  { type: "message_start", message: { id: "m", usage: { input_tokens: 1 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Half" } },
);

describe.each([
  ["compatible/x", sse(chunk({ content: "Half" })), env.COVEY_API_KEY],
  ["anthropic/x", anthropicStart, env.ANTHROPIC_API_KEY],
  ["openai/x", sse({ type: "response.output_text.delta", item_id: "m", delta: "Half" }), env.OPENAI_API_KEY],
  ["google/x", sse({ candidates: [{ content: { parts: [{ text: "Half" }] } }] }), env.GEMINI_API_KEY],
  ["deepseek/x", sse(chunk({ content: "Half" })), env.DEEPSEEK_API_KEY],
])("%s", (spec, start, key) => {
  test.each([
    ["ends without a finish reason", (response) => response.end(start)],
    ["loses its connection", (response) => response.write(start, () => response.destroy())],
    ["holds broken JSON", (response) => response.end(`${start}data: {"a\n\n`)],
  ])("a stream that %s is transient", async (_, handle) => {
    const { url } = await serve(handle);
    expect(await failureOf(ask(open(spec, url)))).toMatchObject({ fault: "transient" });
  });

  test("an error inside a stream ends the request, though the server keeps it open", async () => {
    const error = { type: "api_error", code: 500, status: "INTERNAL", message: "Boom" };
    const event = spec.startsWith("openai") ? { ...error, code: "server_error", sequence_number: 2 } : { error };
    const { url } = await serve((response) => response.write(start + sse({ ...event, type: "error" })));
    const failure = await failureOf(ask(open(spec, url)));
    expect(failure).toMatchObject({ fault: "transient", message: expect.stringContaining("Boom") });
  });

  test("an echoed key stays out of the error, which is one line", async () => {
    const { url } = await serve((response) => response.writeHead(401).end(`Wrong key:\n\u001b[2J${key}`));
    const error = await failureOf(ask(open(spec, url)));
    expect(error.message).toContain("Wrong key: [2J[key]");
    expect(error.cause).toBeUndefined();
  });

  test("an abort rejects with its reason and closes the connection", async () => {
    const controller = new AbortController();
    const { url, requests } = await serve((response) => response.write(start));
    const options = { signal: controller.signal, onDelta: () => controller.abort("stop") };
    expect(await failureOf(ask(open(spec, url), {}, options))).toBe("stop");
    await expect.poll(() => requests[0].socket.closed, { timeout: 10_000 }).toBe(true);
  });

  test("an unreachable server is named", async () => {
    const { url, server } = await serve(() => {});
    await once(server.close(), "close");
    expect((await failureOf(ask(open(spec, url)))).message).toContain(`Can't reach ${url} (ECONNREFUSED)`);
  });
});

test("a stream times out on silence, not on length", async () => {
  const clock = manualClock();
  const streams = [];
  const write = () => streams[0].write(sse(chunk({ content: "a" })));
  const { url } = await serve((response) => streams.push(response) && write());
  let deltas = 0;
  const onDelta = () =>
    setImmediate(() => {
      clock.advance(++deltas < 4 ? 900 : 1000);
      write();
    });
  const error = await failureOf(ask(open("compatible/x", url, { clock, streamTimeoutMs: 1000 }), {}, { onDelta }));
  expect(error).toMatchObject({ fault: "transient", message: "compatible/x sent nothing for 1 s." });
  expect([deltas, clock.timers.size]).toEqual([4, 0]);
});

test("connections are reused, and a stale one is transient", async () => {
  const { url, requests } = await serve((response, _, count) => (count === 2 ? response.destroy() : response.end(OK)));
  const model = open("compatible/x", url);
  await ask(model);
  expect(await failureOf(ask(model))).toMatchObject({ fault: "transient" });
  expect(requests[1].socket).toBe(requests[0].socket);
  expect((await ask(model)).finish).toBe("stop");
});

test("a proxy carries remote requests, and not those to loopback", async () => {
  const proxy = await serve((response) => response.end(OK));
  const local = await serve((response) => response.end(OK));
  const options = { env: { HTTP_PROXY: new URL(proxy.url).origin } };
  const remote = local.url.replace("127.0.0.1", "0.0.0.0");
  await ask(open("compatible/x", remote, options));
  await ask(open("compatible/x", local.url, options));
  expect(proxy.requests.map(({ url }) => url)).toEqual([`${remote}/chat/completions`]);
});

const delta = (name, args, fields = {}) => chunk({ tool_calls: [{ function: { name, arguments: args }, ...fields }] });
const first = { index: 0 };

async function replyTo(finish, ...chunks) {
  return ask(open("compatible/x", (await serveStream(...chunks, chunk({}, finish))).url));
}

test.each([
  ["no id or index", [delta("read", '{"n":1}'), delta("read", '{"n":'), delta(null, "2}")]],
  ["one index", [delta("read", '{"n":1}', first), delta("read", '{"n":2}', first)]],
  ["one id", [delta("read", '{"n":1}', { id: "a" }), delta("read", '{"n":2}', { id: "a" })]],
  ["objects as arguments", [delta("read", { n: 1 }), delta("read", { n: 2 })]],
  ["a late name", [delta(null, '{"n":', first), delta("read", "1}", first), delta("read", '{"n":2}', { index: 1 })]],
  [
    "interleaved chunks that repeat the name",
    [delta("read", '{"n":', first), delta("read", '{"n":2}', { index: 1 }), delta("read", "1}", first)],
  ],
])("tells tool calls apart with %s", async (_, chunks) => {
  const { content, malformed } = await replyTo("tool_calls", ...chunks);
  expect(content).toMatchObject([1, 2].map((n) => ({ toolName: "read", input: { n } })));
  expect(malformed).toBeUndefined();
});

test("unreadable arguments are marked, and stored as an empty object", async () => {
  const calls = ["{path: a}", "[1]", "null", ""].map((args, index) => delta("read", args, { index }));
  const { content, malformed } = await replyTo("stop", chunk({ content: "Look" }), ...calls);
  expect(content.slice(1).map((part) => part.input)).toEqual([{}, {}, {}, {}]);
  expect(Object.keys(malformed)).toEqual(["1", "2", "3"]);
  expect(malformed[1]).toContain("not valid JSON");
});

test.each(['{"path":"a', ""])("a call cut off at %j by the output cap is dropped", async (args) => {
  const reply = await replyTo("length", delta("read", '{"n":1}', first), delta("read", args, { index: 1 }));
  expect(reply).toEqual({ finish: "length", content: [expect.objectContaining({ input: { n: 1 } })] });
});

test("a filtered reply says so, and blank text is no part", async () => {
  expect(await replyTo("content_filter", chunk({ content: "\n" }))).toEqual({ finish: "filtered", content: [] });
});
