import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { scriptedModel, startModelServer } from "../../src/testing/index.ts";

const apiKey = "dummy";

const providers = {
  chat: (baseURL) => createOpenAI({ baseURL, apiKey }).chat("gpt-5"),
  compatible: (baseURL) => createOpenAICompatible({ name: "openai", baseURL, includeUsage: true })("local"),
  anthropic: (baseURL) => createAnthropic({ baseURL, apiKey })("claude-sonnet-4-5"),
  responses: (baseURL) => createOpenAI({ baseURL, apiKey }).responses("gpt-5"),
};

export const CLIENTS = ["scripted", ...Object.keys(providers)];

export const tools = [{ type: "function", name: "read", inputSchema: { type: "object", properties: {} } }];
export const user = (...texts) => ({ role: "user", content: texts.map((text) => ({ type: "text", text })) });
export const said = (text) => ({ role: "assistant", content: [{ type: "text", text }] });
export const called = (...ids) => ({
  role: "assistant",
  content: ids.map((toolCallId) => ({ type: "tool-call", toolCallId, toolName: "read", input: {} })),
});
export const results = (...ids) => ({
  role: "tool",
  content: ids.map((toolCallId) => ({
    type: "tool-result",
    toolCallId,
    toolName: "read",
    output: { type: "text", value: `result of ${toolCallId}` },
  })),
});

/** The scripted model, or a real provider package in front of the server. */
export async function connect(client, script, options) {
  const server = client === "scripted" ? undefined : await startModelServer(script, options);
  const model = server ? providers[client](server.url) : scriptedModel(script, options);
  const open = (prompt, { openai, ...more } = {}) =>
    model.doStream({ prompt, tools, providerOptions: { openai: { store: false, ...openai } }, ...more });
  return {
    ledger: server ?? model,
    open,
    ask: async (prompt, more) => collect((await open(prompt, more)).stream),
    [Symbol.asyncDispose]: async () => server?.[Symbol.asyncDispose](),
  };
}

async function collect(stream) {
  const reply = { text: "", deltas: 0, calls: [], errors: [], message: { role: "assistant", content: [] } };
  const { content } = reply.message;
  for await (const part of stream) {
    const { type, delta, providerMetadata: providerOptions } = part;
    if (type === "text-start" || type === "reasoning-start") content.push({ type: type.split("-")[0], text: "" });
    if (type === "text-delta" || type === "reasoning-delta") content.at(-1).text += delta;
    if (type.startsWith("reasoning-") && providerOptions) content.at(-1).providerOptions = providerOptions;
    if (type === "text-delta" && delta) {
      reply.text += delta;
      reply.deltas++;
    }
    if (type === "tool-call") reply.calls.push(part);
    if (type === "error") reply.errors.push(part.error);
    if (type === "finish") Object.assign(reply, { finish: part.finishReason.unified, usage: part.usage });
  }
  return reply;
}
