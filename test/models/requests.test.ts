import { expect, test, vi } from "vitest";
import { ask, assistant, chunk, failureOf, OK, open, result, serve, serveStream, user } from "./fixtures.ts";

vi.setConfig({ testTimeout: 30_000 });

const call = { type: "tool-call", toolCallId: "c1", toolName: "read", input: {} };

/** The body that goes out for a request. */
async function sent(spec, request) {
  const { url, requests } = await serve((response) => response.writeHead(400).end());
  await failureOf(ask(open(spec, url), request));
  return requests[0].body;
}

const marked = ({ messages }) => messages.flatMap((m, i) => (JSON.stringify(m).includes("cache_control") ? [i] : []));

test("Anthropic gets breakpoints on the system prompt, the fork point and the ends of two requests", async () => {
  const calls = Array.from({ length: 12 }, (_, i) => ({ ...call, toolCallId: `c${i}` }));
  const results = calls.flatMap((each) => result(each, { type: "text", value: "r" }).content);
  const start = [user("a"), assistant([{ type: "text", text: "b" }]), user("c")];
  const messages = [...start, assistant(calls), { role: "tool", content: results }];
  const before = structuredClone(messages);
  const body = await sent("sonnet", { messages, sharedMessages: 1 });
  expect(body.system[0].cache_control).toEqual({ type: "ephemeral" });
  expect(marked(body)).toEqual([0, 2, 4]);
  expect(messages).toEqual(before);
  expect(marked(await sent("sonnet", { messages: start }))).toEqual([2]);
});

test("Anthropic's thinking stays inside the output cap", async () => {
  const old = await sent("anthropic/claude-haiku-4-5", { reasoning: "high" });
  expect(old).toMatchObject({ max_tokens: 4000, thinking: { budget_tokens: 2000 } });
  expect(await sent("sonnet", { reasoning: "high" })).toMatchObject({
    max_tokens: 4000,
    output_config: { effort: "high" },
  });
});

test("an empty thinking block goes back signed, and cached tokens count as input", async () => {
  const usage = { input_tokens: 10, cache_read_input_tokens: 500, cache_creation_input_tokens: 90 };
  const { url, requests } = await serveStream(
    { type: "message_start", message: { id: "m", usage } },
    { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "signature_delta", signature: "sig" } },
    { type: "content_block_stop", index: 0 },
    { type: "content_block_start", index: 1, content_block: { type: "text", text: "" } },
    { type: "content_block_stop", index: 1 },
    { type: "content_block_start", index: 2, content_block: { type: "tool_use", id: "c1", name: "read", input: {} } },
    { type: "content_block_stop", index: 2 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 7 } },
    { type: "message_stop" },
  );
  const model = open("sonnet", url);
  const reply = await ask(model);
  expect(reply.usage).toMatchObject({ input_tokens: 600, cached_input_tokens: 500, cache_write_tokens: 90 });
  await ask(model, { messages: [user("a"), assistant(reply.content), result(call, { type: "text", value: "r" })] });
  expect(requests[1].body.messages[1].content).toMatchObject([
    { type: "thinking", thinking: "", signature: "sig" },
    { type: "tool_use" },
  ]);
});

test("OpenAI requests are stateless, and its encrypted reasoning goes back", async () => {
  const item = { type: "reasoning", id: "rs_1" };
  const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 5 };
  const { url, requests } = await serveStream(
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item: { ...item, encrypted_content: "sealed" } },
    { type: "response.completed", response: { usage } },
  );
  const model = open("gpt-6.1-sol", url);
  const reply = await ask(model);
  expect(reply.usage).toMatchObject({ input_tokens: 100, cached_input_tokens: 60 });
  await ask(model, { messages: [user("a"), assistant(reply.content), user("b")], reasoning: "low" });
  expect(requests[1].body).toMatchObject({
    store: false,
    prompt_cache_key: "k",
    include: ["reasoning.encrypted_content"],
    reasoning: { effort: "low" },
    input: expect.arrayContaining([expect.objectContaining({ encrypted_content: "sealed" })]),
  });
});

test("Gemini's thought signature goes back, and its thoughts count as output", async () => {
  const parts = [{ functionCall: { name: "read", args: {} }, thoughtSignature: "sig" }];
  const { url, requests } = await serveStream({
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 2, thoughtsTokenCount: 40 },
  });
  const model = open("gemini-3.8-flash", url);
  const { content, usage } = await ask(model);
  expect(usage.output_tokens).toBe(42);
  await ask(model, { messages: [user("a"), assistant(content), result(content[0], { type: "text", value: "r" })] });
  expect(requests[1].body.contents[1].parts).toMatchObject(parts);
});

test("DeepSeek's reasoning goes back, and its cache hits are counted", async () => {
  const { url, requests } = await serveStream(chunk({ reasoning_content: "hm" }), {
    ...chunk({ content: "ok" }, "stop"),
    usage: { prompt_tokens: 100, prompt_cache_hit_tokens: 64, completion_tokens: 2 },
  });
  const model = open("deepseek-v4-pro", url);
  const { content, usage } = await ask(model);
  expect(usage).toMatchObject({ input_tokens: 100, cached_input_tokens: 64 });
  await ask(model, { messages: [user("a"), assistant(content), user("b")] });
  expect(requests[1].body.messages[2].reasoning_content).toBe("hm");
});

test("OpenRouter gets its reasoning details back whole, and breakpoints for Claude", async () => {
  const piece = (fields) => chunk({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const { url, requests } = await serveStream(piece({ text: "a" }), piece({ text: "b" }), piece({ signature: "s" }), {
    ...chunk({ tool_calls: [{ index: 0, id: "c1", function: { name: "read", arguments: "{}" } }] }, "tool_calls"),
    usage: { prompt_tokens: 5, completion_tokens: 1, cost: 0.25 },
  });
  const model = open("openrouter/anthropic/claude-sonnet-5.5", url);
  const { content, usage } = await ask(model);
  expect(usage.usd).toBe(0.25);
  await ask(model, { messages: [user("a"), assistant(content), result(call, { type: "text", value: "r" })] });
  const cached = (text) => ({ content: [{ type: "text", text, cache_control: { type: "ephemeral" } }] });
  expect(requests[0].body.messages).toMatchObject([cached("Be brief."), cached("hello")]);
  expect(requests[1].body.messages.slice(2)).toMatchObject([
    { reasoning_details: [{ text: "ab", signature: "s" }] },
    cached("r"),
  ]);
});

test("an image in a tool result is shown or named, never sent as text", async () => {
  const image = { type: "file", mediaType: "image/png", data: { type: "data", data: "UElYRUxT" } };
  const messages = [user("a"), assistant([call]), result(call, { type: "content", value: [image] })];
  expect((await sent("compatible/qwen3-vl", { messages })).messages.slice(3)).toMatchObject([
    { role: "tool", content: "[Image 1 follows the tool results.]" },
    { role: "user", content: [{ image_url: { url: "data:image/png;base64,UElYRUxT" } }] },
  ]);
  for (const spec of ["compatible/qwen3", "deepseek-v4-pro"]) {
    expect((await sent(spec, { messages })).messages.at(-1).content).toMatch(/^\[image\/png left out/);
  }
  expect((await sent("sonnet", { messages })).messages[2].content[0].content[0].source.data).toBe("UElYRUxT");
});

test("a reply to a prompt that Ollama cut short is refused", async () => {
  const loaded = JSON.stringify({ models: [{ name: "qwen3:latest", context_length: 4096 }] });
  const { url } = await serve((response, request) => response.end(request.url === "/api/ps" ? loaded : OK));
  const long = { messages: [user("word ".repeat(6000))] };
  expect((await ask(open("ollama/qwen3", url))).finish).toBe("stop");
  expect((await failureOf(ask(open("ollama/qwen3", url), long))).message).toContain("OLLAMA_CONTEXT_LENGTH=32768");
  expect((await ask(open("ollama/qwen3", url, { contextWindow: 4096 }), long)).finish).toBe("stop");
});

test.each(["v3", "v4"])("an AI SDK model of specification %s works as it is", async (specificationVersion) => {
  const stream = ReadableStream.from([
    { type: "text-delta", id: "0", delta: "hi" },
    { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
  ]);
  const model = open({ specificationVersion, provider: "own.chat", modelId: "m", doStream: async () => ({ stream }) });
  expect(model.id).toBe("own/m");
  expect(await ask(model)).toEqual({ content: [{ type: "text", text: "hi" }], finish: "stop" });
});
