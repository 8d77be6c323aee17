import type {
  LanguageModelV4CallOptions,
  LanguageModelV4Content,
  LanguageModelV4GenerateResult,
  LanguageModelV4Message,
  LanguageModelV4StreamPart,
  LanguageModelV4ToolResultOutput,
} from "@ai-sdk/provider";
import type { Answer, AnswerPart } from "../answer.ts";
import { addSystem, type Block, type Conversation, definitionBlock, imageBlock, resultBlock } from "../conversation.ts";

type Part = Exclude<LanguageModelV4Message["content"], string>[number];

export function decodeCall(model: string, options: LanguageModelV4CallOptions): Conversation {
  const { prompt, tools = [], reasoning, maxOutputTokens, providerOptions = {} } = options;
  const conversation: Conversation = {
    model,
    reasoning,
    maxOutputTokens,
    cacheKey: Object.values(providerOptions)
      .map(({ promptCacheKey }) => promptCacheKey)
      .find((key) => typeof key === "string"),
    tools: tools.map((tool) => definitionBlock(tool.name, tool)),
    system: [],
    messages: [],
  };
  for (const { role, content } of prompt) {
    if (role === "system") addSystem(conversation, [{ kind: "text", text: content }]);
    else conversation.messages.push({ role, blocks: content.map(decodePart) });
  }
  return conversation;
}

function decodePart(part: Part): Block {
  switch (part.type) {
    case "text":
      return { kind: "text", text: part.text };
    case "reasoning":
      return { kind: "reasoning", text: part.text, id: part.providerOptions?.scripted?.signature?.toString() };
    case "tool-call":
      return { kind: "call", id: part.toolCallId, name: part.toolName, text: JSON.stringify(part.input) };
    case "tool-result":
      return resultBlock(part.toolCallId, decodeOutput(part.output), /^(error|execution)-/.test(part.output.type));
    default:
      return imageBlock(part);
  }
}

function decodeOutput(output: LanguageModelV4ToolResultOutput): Block[] {
  if (output.type === "content") {
    return output.value.map((part) => (part.type === "text" ? decodePart(part) : imageBlock(part)));
  }
  const value = output.type === "execution-denied" ? (output.reason ?? "") : output.value;
  return [{ kind: "text", text: typeof value === "string" ? value : JSON.stringify(value) }];
}

export function encodeResult(answer: Answer): LanguageModelV4GenerateResult {
  return { content: answer.parts.map(encodePart), warnings: [], ...encodeFinish(answer) };
}

export function* encodeStream(answer: Answer): Generator<LanguageModelV4StreamPart> {
  yield { type: "stream-start", warnings: [] };
  for (const part of answer.parts) {
    const content = encodePart(part);
    const id = content.type === "tool-call" ? content.toolCallId : content.type;
    const type = content.type === "tool-call" ? "tool-input" : content.type;
    yield type === "tool-input"
      ? { type: "tool-input-start", id, toolName: part.name ?? "" }
      : { type: `${type}-start`, id };
    for (const delta of part.deltas) yield { type: `${type}-delta`, id, delta };
    yield { type: `${type}-end`, id, providerMetadata: content.providerMetadata };
    if (content.type === "tool-call") yield content;
  }
  if (answer.error !== undefined) yield { type: "error", error: new Error(answer.error) };
  if (answer.finish) yield { type: "finish", ...encodeFinish(answer) };
}

function encodePart({
  kind,
  text,
  id = "",
  name = "",
}: AnswerPart): Extract<LanguageModelV4Content, { type: "text" | "reasoning" | "tool-call" }> {
  if (kind === "call") return { type: "tool-call", toolCallId: id, toolName: name, input: text };
  if (kind === "text") return { type: "text", text };
  return { type: "reasoning", text, providerMetadata: { scripted: { signature: id } } };
}

function encodeFinish({ finish, usage }: Answer): Pick<LanguageModelV4GenerateResult, "finishReason" | "usage"> {
  const { input_tokens: total, cached_input_tokens: cacheRead, cache_write_tokens: cacheWrite } = usage;
  return {
    finishReason: { unified: finish === "calls" ? "tool-calls" : (finish ?? "other"), raw: finish },
    usage: {
      inputTokens: { total, noCache: total - cacheRead - cacheWrite, cacheRead, cacheWrite },
      outputTokens: { total: usage.output_tokens, text: undefined, reasoning: undefined },
    },
  };
}
