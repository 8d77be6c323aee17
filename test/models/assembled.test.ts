/** Covey reads these streams itself, so it is held to what the provider package's own reader makes of them. */
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { describe, expect, test } from "vitest";
import { call, startModelServer } from "../../src/testing/index.ts";
import { ask, env, failureOf, manualClock, open, serve, serveStream, sse } from "./fixtures.ts";

const MOVES = {
  "text in pieces": { text: "Grüße, 世界", chunks: 5 },
  "reasoning and calls": {
    reasoning: "Let me look.",
    text: "Looking.",
    calls: [call("read", { path: "a" }), call("read", {})],
    chunks: 3,
  },
  "malformed arguments": [call("read", "{path: a}"), call("read", "[1]")],
  "arguments encoded twice": [call("read", JSON.stringify('{"path":"a"}'))],
  "a key that schemas fear": [call("read", '{"__proto__":1}')],
  "a call cut off": { text: "So", calls: [call("read", '{"path":"a')], finish: "length" },
  "no content": "",
  "no finish reason": { text: "Half", finish: "none" },
  "an error after content": { text: "Half", streamError: "Boom" },
};

async function outcomeOf(modelAt, move) {
  await using server = await startModelServer(() => move);
  const seen = [];
  const options = { onBegin: () => seen.push("begin"), onDelta: (kind, text) => seen.push(`${kind} ${text}`) };
  const reply = await ask(modelAt(server.url), { reasoning: "low" }, options).catch(({ fault }) => fault);
  return { request: JSON.parse(server.requests[0].body), reply, seen: seen.length > 1 ? seen : [] };
}

describe.each([
  ["anthropic/claude-sonnet-5-5", (baseURL) => createAnthropic({ baseURL, apiKey: env.ANTHROPIC_API_KEY })],
  ["openai/gpt-6.1-sol", (baseURL) => createOpenAI({ baseURL, apiKey: env.OPENAI_API_KEY }).responses],
])("%s", { timeout: 30_000 }, (spec, providerAt) => {
  test.each(Object.entries(MOVES))("agrees with the package on %s", async (_, move) => {
    const own = await outcomeOf((url) => open(spec, url), move);
    expect(own).toEqual(await outcomeOf((url) => open(providerAt(url)(spec.split("/")[1])), move));
  });
});

const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
const failed = (code) => [
  { type: "response.created", response: {} },
  { type: "response.failed", response: { error: { code, message: "No." } } },
];

test.each([
  ["anthropic/x", [{ type: "error", error: { type: "invalid_request_error", message: "No." } }], "fatal"],
  ["anthropic/x", [{ type: "error", error: { type: "permission_error", message: "No." } }], "account"],
  ["anthropic/x", [{ type: "error", error: { type: "not_found_error", message: "No." } }], "fatal"],
  ["openai/x", failed("bad_request"), "fatal"],
  ["openai/x", failed("invalid_prompt"), "fatal"],
  ["openai/x", failed("insufficient_quota"), "account"],
  ["openai/x", failed("context_length_exceeded"), "overflow"],
  ["openai/x", failed("server_error"), "transient"],
])("%s: a stream of %j is %s, and was never billed", async (spec, events, fault) => {
  const { url } = await serveStream(...events);
  const onBegin = () => expect.unreachable();
  expect(await failureOf(ask(open(spec, url), {}, { onBegin }))).toMatchObject({
    fault,
    message: expect.stringContaining("No."),
  });
});

test("an overload in place of Anthropic's first event is waited out, and unknown blocks are left out", async () => {
  const answer = sse(
    { type: "message_start", message: { usage: { input_tokens: 3 } } },
    { type: "content_block_start", index: 0, content_block: { type: "novelty" } },
    { type: "content_block_start", index: 1, content_block: { type: "redacted_thinking", data: "sealed" } },
    {
      type: "content_block_start",
      index: 2,
      content_block: { type: "tool_use", id: "c", name: "read", input: { n: 1 } },
    },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { input_tokens: null, output_tokens: 2 } },
  );
  const { url } = await serve((response, _, count) => response.end(count === 1 ? sse(overloaded) : answer));
  expect(await ask(open("anthropic/x", url))).toMatchObject({
    content: [{ providerOptions: { anthropic: { redactedData: "sealed" } } }, { input: { n: 1 } }],
    usage: { input_tokens: 3, output_tokens: 2 },
  });
});

test("pings give hidden thinking six times the limit, and a dead stream no more", async () => {
  const clock = manualClock();
  const { url } = await serve((response) => {
    const pinging = setInterval(
      () => response.write('event: ping\ndata: {"type":"ping"}\n\n', () => clock.advance(100)),
      5,
    );
    response.on("close", () => clearInterval(pinging));
  });
  const error = await failureOf(ask(open("anthropic/x", url, { clock, streamTimeoutMs: 1000 })));
  expect(error.message).toBe("anthropic/x sent nothing for 6 s.");
});

const partsOf = ({ content }) => content.map((part) => part.toolCallId ?? `${part.type} ${part.text}`);

describe("a gateway's loose Responses stream", () => {
  const message = (...texts) => ({
    type: "message",
    id: "m",
    content: texts.map((text) => ({ type: "output_text", text })),
  });
  const read = { type: "function_call", id: "f", call_id: "c", name: "read", arguments: "{}", status: "completed" };
  const thought = { type: "reasoning", id: "r", summary: null };
  const added = (item) => ({ type: "response.output_item.added", output_index: 0, item });
  const done = (item) => ({ ...added(item), type: "response.output_item.done" });
  const hi = [added(message()), { type: "response.output_text.delta", item_id: "m", delta: "Hi" }];

  test.each([
    ["has no list at its end", [...hi, done(message("Hi"))], null, ["text Hi"]],
    ["has text only in deltas", [...hi, done(message())], [], ["text Hi"]],
    ["leaves a message open", [...hi, added(read), done(read)], [message("Hi"), read], ["text Hi", "c"]],
    ["has reasoning only at its end", [added(read), done(read)], [thought, read], ["reasoning ", "c"]],
    ["has null for text", [added(message()), done(message(null)), added(read), done(read)], [], ["c"]],
    ["ends items out of order", [added(thought), added(read), done(read), done(thought)], [], ["reasoning ", "c"]],
  ])("that %s gives each part once", async (_, events, output, parts) => {
    const { url } = await serveStream(...events, { type: "response.completed", response: { output } });
    expect(partsOf(await ask(open("openai/x", url)))).toEqual(parts);
  });
});

describe("a gateway's loose Anthropic stream", () => {
  const begin = { type: "message_start", message: { id: "m", usage: { input_tokens: 3 } } };
  const start = (content_block) => ({ type: "content_block_start", index: 0, content_block });
  const delta = (delta) => ({ type: "content_block_delta", index: 0, delta });
  const use = (id) => start({ type: "tool_use", id, name: "read" });
  const hi = delta({ type: "text_delta", text: "Hi" });
  const thought = [
    start({ type: "thinking", thinking: "", signature: null }),
    delta({ type: "thinking_delta", thinking: "Hm" }),
  ];
  const replyTo = async (events) => {
    const end = { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 2 } };
    return await ask(open("anthropic/x", (await serveStream(begin, ...events, end)).url));
  };

  test.each([
    ["uses one index for all", [start({ type: "text", text: "" }), hi, use("a"), use("b")], ["text Hi", "a", "b"]],
    ["starts no block", [hi], ["text Hi"]],
    ["answers in a thinking block", [...thought, hi], ["reasoning Hm", "text Hi"]],
    ["repeats its start", [start({ type: "text", text: "" }), begin, hi], ["text Hi"]],
  ])("that %s loses nothing", async (_, events, parts) => {
    expect(partsOf(await replyTo(events))).toEqual(parts);
  });

  test("gets no signature that it didn't send", async () => {
    expect((await replyTo(thought)).content).toEqual([{ type: "reasoning", text: "Hm" }]);
  });
});
