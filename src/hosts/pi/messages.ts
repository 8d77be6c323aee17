/** Messages and usage, between Covey's shapes and Pi's. */
import type { JSONObject, LanguageModelV4ToolResultOutput } from "@ai-sdk/provider";
import type { Message, Reply, ReplyPart } from "../../core/model.ts";
import { noUsage, type Usage } from "../../core/usage.ts";
import { type Output, toReply } from "../../models/reply.ts";
import type { Answer, Author, PiMessage, PiUsage, Said, Visible } from "./api.ts";

/** What a provider wants back with a part, and who wrote it: Pi sends a signature only to the model that made it. */
const SIGNATURES = ["textSignature", "thinkingSignature", "thoughtSignature", "redacted", "namespace"];

export function toPi(message: Message, author: Author): PiMessage[] {
  const timestamp = 0;
  switch (message.role) {
    case "user":
      return [{ role: "user", timestamp, content: message.content.flatMap(visibleOf) }];
    case "tool":
      return message.content
        .filter((part) => part.type === "tool-result")
        .map(({ toolCallId, toolName, output }) => ({
          role: "toolResult",
          timestamp,
          toolCallId,
          toolName,
          content: resultOf(output),
          isError: output.type === "error-text",
        }));
    case "assistant": {
      const content = message.content.flatMap(saidOf);
      const signer = message.content.find((part) => part.providerOptions?.pi)?.providerOptions?.pi?.author;
      const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
      const usage = usageToPi(noUsage());
      return [{ role: "assistant", timestamp, ...author, ...Object(signer), content, stopReason, usage }];
    }
  }
}

export function replyOf({ content, stopReason, usage, api, provider, model }: Answer): Reply {
  const outputs = content.map((part): Output => {
    const signed = Object.entries(part).filter(([key, value]) => SIGNATURES.includes(key) && value);
    const pi: JSONObject = { author: { api, provider, model }, signed: Object.fromEntries(signed) };
    const metadata = signed.length > 0 ? { providerMetadata: { pi } } : {};
    if (part.type === "text") return { type: "text", text: part.text, ...metadata };
    if (part.type === "thinking") return { type: "reasoning", text: part.thinking, ...metadata };
    // Pi keeps what it could read of broken arguments, and that must not run.
    const input = part.argumentsError ? "{" : JSON.stringify(part.arguments);
    return { type: "tool-call", toolCallId: part.id, toolName: part.name, input, ...metadata };
  });
  const { input, output, cacheRead, cacheWrite, cost } = usage;
  const reply = toReply(outputs, {
    finishReason: { unified: stopReason === "length" ? "length" : "stop", raw: stopReason },
    usage: {
      inputTokens: { total: input + cacheRead + cacheWrite, noCache: input, cacheRead, cacheWrite },
      outputTokens: { total: output, text: undefined, reasoning: undefined },
    },
  });
  if (reply.usage && cost.total > 0) reply.usage.usd = cost.total;
  return reply;
}

export function usageToPi(usage: Usage): PiUsage {
  const { input_tokens, output_tokens: output, cached_input_tokens: cacheRead, cache_write_tokens: cacheWrite } = usage;
  return {
    input: input_tokens - cacheRead - cacheWrite,
    output,
    cacheRead,
    cacheWrite,
    totalTokens: input_tokens + output,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: usage.usd ?? 0 },
  };
}

function saidOf(part: ReplyPart): Said[] {
  const signed = Object(part.providerOptions?.pi?.signed);
  if (part.type === "text") return [{ type: "text", text: part.text, ...signed }];
  if (part.type === "reasoning") return [{ type: "thinking", thinking: part.text, ...signed }];
  if (part.type !== "tool-call") return [];
  return [{ type: "toolCall", id: part.toolCallId, name: part.toolName, arguments: part.input, ...signed }];
}

function resultOf(output: LanguageModelV4ToolResultOutput): Visible[] {
  if (output.type === "content") return output.value.flatMap(visibleOf);
  return "value" in output ? [{ type: "text", text: String(output.value) }] : [];
}

function visibleOf(part: { type: string; text?: string; mediaType?: string; data?: unknown }): Visible[] {
  if (part.type === "text") return [{ type: "text", text: part.text ?? "" }];
  return part.mediaType ? [{ type: "image", mimeType: part.mediaType, data: Object(part.data).data }] : [];
}
