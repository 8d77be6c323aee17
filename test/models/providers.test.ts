import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ask, assistant, failureOf, open, result, user } from "./fixtures.ts";

const mock = new LLMock({ port: 0, chunkSize: 4 });
const usage = {
  prompt_tokens: 120,
  completion_tokens: 30,
  input_tokens: 120,
  output_tokens: 30,
  promptTokenCount: 120,
  candidatesTokenCount: 30,
};

const visible = (content) => content.filter((part) => part.type !== "reasoning");

beforeAll(async () => {
  mock.on({ predicate: ({ messages }) => messages.at(-1).role === "tool" }, { content: "It says 42." });
  mock.onMessage("hello", { content: "Grüße, 世界", usage });
  mock.onMessage("look", { toolCalls: [{ name: "read", arguments: '{"path":"a.txt"}' }] });
  await mock.start();
});
afterAll(() => mock.stop());

describe.each([
  ["anthropic/claude-sonnet-5-5", "", true],
  ["openai/gpt-6.1-sol", "", true],
  ["google/gemini-3.8-flash", "", true],
  ["deepseek/deepseek-v4-pro", "/v1", true],
  ["openrouter/anthropic/claude-sonnet-5.5", "/v1", true],
  ["ollama/qwen3", "", false],
  ["compatible/local", "/v1", false],
])("%s", { timeout: 30_000 }, (spec, path, priced) => {
  test("streams text and reports usage", async () => {
    const seen = [];
    const options = { onBegin: () => seen.push("begin:"), onDelta: (_, delta) => seen.push(delta) };
    const reply = await ask(open(spec, mock.url + path), {}, options);
    expect(visible(reply.content)).toMatchObject([{ type: "text", text: "Grüße, 世界" }]);
    expect(reply).toMatchObject({
      finish: "stop",
      usage: { requests: 1, input_tokens: 120, output_tokens: 30 },
    });
    expect(seen.join("")).toBe("begin:Grüße, 世界");
    expect(reply.usage.usd > 0).toBe(priced);
  });

  test("calls a tool and takes its result", async () => {
    const model = open(spec, mock.url + path);
    const { content } = JSON.parse(JSON.stringify(await ask(model, { messages: [user("look")] })));
    expect(visible(content)).toMatchObject([{ type: "tool-call", toolName: "read", input: { path: "a.txt" } }]);
    const messages = [user("look"), assistant(content), result(content.at(-1), { type: "text", value: "forty-two" })];
    expect(visible((await ask(model, { messages })).content)).toMatchObject([{ text: "It says 42." }]);
    expect(JSON.stringify(mock.getLastRequest().body.messages.at(-1))).toContain("forty-two");
  });

  test("reports a rejected key", async () => {
    mock.nextRequestError(401, { message: "Bad key" });
    const error = await failureOf(ask(open(spec, mock.url + path)));
    expect(error).toMatchObject({ fault: "account", message: expect.stringMatching(/Check \w+_API_KEY.*Bad key/) });
  });
});
