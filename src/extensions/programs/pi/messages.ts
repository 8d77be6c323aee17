/** Messages and usage, between Covey's shapes and Pi's, for Pi as a child and as a host. */
import type { JSONObject, LanguageModelV4ToolResultOutput } from "@ai-sdk/provider";
import type { Message, Reply, ReplyPart } from "../../../core/model.ts";
import { brief } from "../../../core/text.ts";
import { noUsage, type Usage } from "../../../core/usage.ts";

export interface Text {
  type: "text";
  text: string;
}

type UserPart = Text | { type: "image"; data: string; mimeType: string };

type AssistantPart =
  | Text
  | { type: "thinking"; thinking: string }
  | { type: "toolCall"; id: string; name: string; arguments: object; argumentsError?: string };

export type Counts = Record<"input" | "output" | "cacheRead" | "cacheWrite", number>;

export interface PiUsage extends Counts {
  totalTokens: number;
  cost: Counts & { total: number };
}

interface Author {
  api: string;
  provider: string;
  model: string;
}

export interface Answer extends Author {
  role: "assistant";
  content: AssistantPart[];
  usage: PiUsage;
  stopReason: string;
  errorMessage?: string;
}

type PiMessage = { timestamp: number } & (
  | Answer
  | { role: "user"; content: string | UserPart[] }
  | { role: "toolResult"; toolCallId: string; toolName: string; content: UserPart[]; isError: boolean }
);

export const DELTAS = { text_delta: "text", thinking_delta: "reasoning", toolcall_delta: "tool" } as const;

/** What a provider wants back with a part, and who wrote it: Pi sends a signature only to the model that made it. */
const SIGNATURES = ["textSignature", "thinkingSignature", "thoughtSignature", "redacted", "namespace"];

export function toPi(message: Message, author: Author): PiMessage[] {
  const timestamp = 0;
  switch (message.role) {
    case "user":
      return [{ role: "user", timestamp, content: message.content.flatMap(userPartsOf) }];
    case "tool":
      return message.content
        .filter((part) => part.type === "tool-result")
        .map(({ toolCallId, toolName, output }) => ({
          role: "toolResult",
          timestamp,
          toolCallId,
          toolName,
          ...resultOf(output),
        }));
    case "assistant": {
      const content = message.content.flatMap(assistantPartsOf);
      const signer = message.content.find((part) => part.providerOptions?.pi)?.providerOptions?.pi?.author;
      const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
      const usage = usageToPi(noUsage());
      return [{ role: "assistant", timestamp, ...author, ...Object(signer), content, stopReason, usage }];
    }
  }
}

export function replyOf({ content: said, stopReason, usage, api, provider, model }: Answer): Reply {
  let malformed: Reply["malformed"];
  const content = said.map((part, index): ReplyPart => {
    const signed = Object.entries(part).filter(([key, value]) => SIGNATURES.includes(key) && value);
    const pi: JSONObject = { author: { api, provider, model }, signed: Object.fromEntries(signed) };
    const options = signed.length > 0 && { providerOptions: { pi } };
    if (part.type === "text") return { type: "text", text: part.text, ...options };
    if (part.type === "thinking") return { type: "reasoning", text: part.thinking, ...options };
    if (part.argumentsError) malformed = { ...malformed, [index]: brief(part.argumentsError, 300) };
    // A call without a name could never be sent back.
    return {
      type: "tool-call",
      toolCallId: part.id,
      toolName: part.name || "unnamed",
      input: part.arguments,
      ...options,
    };
  });
  return { content, malformed, finish: stopReason === "length" ? "length" : "stop", usage: usageOf(usage) };
}

/** Why the request failed, if it did. */
export function failureOf({ stopReason, errorMessage }: Answer): string | undefined {
  return stopReason === "error" || stopReason === "aborted" ? errorMessage || "Pi's request failed." : undefined;
}

/** Undefined if the input is zero, which means that the server doesn't count tokens. */
export function usageOf(usage?: PiUsage): Usage | undefined {
  if (!usage) return undefined;
  const { input, output, cacheRead, cacheWrite, cost } = usage;
  const input_tokens = input + cacheRead + cacheWrite;
  if (input_tokens === 0) return undefined;
  const cached = { cached_input_tokens: cacheRead, cache_write_tokens: cacheWrite };
  return { requests: 1, input_tokens, ...cached, output_tokens: output, usd: cost.total || undefined };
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

function assistantPartsOf(part: ReplyPart): AssistantPart[] {
  const signed = Object(part.providerOptions?.pi?.signed);
  if (part.type === "text") return [{ type: "text", text: part.text, ...signed }];
  if (part.type === "reasoning") return [{ type: "thinking", thinking: part.text, ...signed }];
  if (part.type !== "tool-call") return [];
  return [{ type: "toolCall", id: part.toolCallId, name: part.toolName, arguments: part.input, ...signed }];
}

export function resultOf(output: LanguageModelV4ToolResultOutput): { content: UserPart[]; isError: boolean } {
  const parts = output.type === "content" ? output.value : [{ type: "text", text: Object(output).value }];
  return { content: parts.flatMap(userPartsOf), isError: output.type === "error-text" };
}

function userPartsOf(part: { type: string; text?: string; mediaType?: string; data?: unknown }): UserPart[] {
  if (part.type === "text") return [{ type: "text", text: part.text ?? "" }];
  return part.mediaType ? [{ type: "image", mimeType: part.mediaType, data: Object(part.data).data }] : [];
}
