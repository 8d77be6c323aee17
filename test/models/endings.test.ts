import { expect, test } from "vitest";
import { replyTextOf } from "../../src/core/model.ts";
import { ask, chunk, failureOf, open, serve, serveStream, sse } from "./fixtures.ts";

const chat = async (...chunks) => open("compatible/x", (await serveStream(...chunks)).url);
const endedWith = (reason) => chat(chunk({ content: "Half" }, reason));

test.each(["OTHER", "MALFORMED_RESPONSE", "insufficient_system_resource", "unknown", "pause_turn", "error"])(
  "the finish reason %s is a fault that may pass",
  async (reason) => {
    const message = expect.stringContaining(reason);
    expect(await failureOf(ask(await endedWith(reason)))).toMatchObject({ fault: "transient", message });
  },
);

test.each([
  ["eos", "stop"],
  ["eos_token", "stop"],
  ["end_turn", "stop"],
  ["STOP", "stop"],
  ["max_tokens", "length"],
  ["model_length", "length"],
])("a server's own word %s means %s", async (reason, finish) => {
  expect(await ask(await endedWith(reason))).toMatchObject({ finish });
});

const usage = (completion_tokens) => ({ choices: [], usage: { prompt_tokens: 9, completion_tokens } });
const DONE = "data: [DONE]\n\n";

async function withNoReason(ending) {
  const { url } = await serve((response) => response.end(sse(chunk({ content: "Hi" })) + ending));
  return ask(open("compatible/x", url), { maxOutputTokens: 100 });
}

test("usage and [DONE] end a stream that has no finish reason, and neither does so alone", async () => {
  expect(await withNoReason(sse(usage(1)) + DONE)).toMatchObject({ finish: "stop", usage: { output_tokens: 1 } });
  expect(await withNoReason(sse(usage(100)) + DONE)).toMatchObject({ finish: "length" });
  for (const ending of [DONE, sse(usage(1))]) {
    expect(await failureOf(withNoReason(ending))).toMatchObject({ fault: "transient" });
  }
});

async function responses(type, response) {
  const { url } = await serveStream({ type, response });
  return ask(open("openai/gpt-5", url));
}

const message = (text, phase?) => ({ type: "message", id: `msg_${phase}`, phase, content: [{ text }] });
const functionCall = { type: "function_call", id: "fc_1", call_id: "c", name: "read", arguments: "{}" };

test.each([
  ["text", message("Half"), { reason: "max_messages" }],
  ["a call", functionCall, { reason: "max_tool_calls" }],
  ["no reason", message("Half"), null],
])("an incomplete response with %s is no answer", async (_, item, incomplete_details) => {
  const reply = responses("response.incomplete", { output: [item], incomplete_details });
  expect(await failureOf(reply)).toMatchObject({ fault: "transient", message: expect.stringContaining("ended with") });
});

test("beside a final answer, commentary is kept but doesn't count", async () => {
  const output = [message("Let me see.", "commentary"), message('{"n":1}', "final_answer")];
  const reply = await responses("response.completed", { output });
  expect([replyTextOf(reply), reply.content.length]).toEqual(['{"n":1}', 2]);
});

test.each([
  ["\n<think>a < b</think>Yes, </think> ends it.", "a < b", "Yes, </think> ends it."],
  ["<think>never ends", "never ends", ""],
  ["<b>Use</b> <think>this</think>.", "", "<b>Use</b> <think>this</think>."],
])("%j streams and ends as reasoning and an answer, however it is divided", async (written, reasoning, text) => {
  for (const pieces of [[written], [...written]]) {
    const streamed = { reasoning: "", text: "" };
    const model = await chat(...pieces.map((content) => chunk({ content })), chunk({}, "stop"));
    const reply = await ask(model, {}, { onDelta: (kind, delta) => (streamed[kind] += delta) });
    expect(streamed).toEqual({ reasoning, text });
    expect(replyTextOf(reply)).toBe(text);
    expect(reply.content.find(({ type }) => type === "reasoning")?.text ?? "").toBe(reasoning);
  }
});
