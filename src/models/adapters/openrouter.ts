import type { JSONObject, LanguageModelV4CallOptions, LanguageModelV4Message } from "@ai-sdk/provider";
import type { Reply } from "../../core/model.ts";
import type { Completion } from "./completion.ts";

/** Moves reasoning details and cache breakpoints to `openaiCompatible`, whose fields go out as they are. */
export function forOpenRouter(options: LanguageModelV4CallOptions): LanguageModelV4CallOptions {
  return { ...options, prompt: options.prompt.map(forMessage) };
}

function forMessage(message: LanguageModelV4Message): LanguageModelV4Message {
  if (message.role === "assistant") {
    const details = message.content.find((part) => part.providerOptions?.openrouter)?.providerOptions?.openrouter;
    return details ? { ...message, providerOptions: { openaiCompatible: details } } : message;
  }
  const cache_control = message.providerOptions?.anthropic?.cacheControl;
  if (!cache_control) return message;
  // A breakpoint has to sit on a content part, where the provider package would send a plain string.
  const asPart = (text: string) => ({ openaiCompatible: { content: [{ type: "text", text, cache_control }] } });
  if (message.role === "system") return { ...message, providerOptions: asPart(message.content) };
  const last = message.content.at(-1);
  let providerOptions: typeof message.providerOptions = { openaiCompatible: { cache_control } };
  if (last?.type === "text" && message.content.length === 1) providerOptions = asPart(last.text);
  if (last?.type === "tool-result") {
    const value = "value" in last.output ? last.output.value : undefined;
    if (!value) return message;
    providerOptions = asPart(typeof value === "string" ? value : JSON.stringify(value));
  }
  return { ...message, content: [...message.content.slice(0, -1), { ...last, providerOptions }] } as typeof message;
}

/** Adds what only OpenRouter sends: the charge, and the reasoning details that it wants back. */
export function withOpenRouterDetails(reply: Reply, { reasoningDetails, usage }: Completion): Reply {
  // With the user's own provider key, `cost` is only OpenRouter's fee.
  if (reply.usage && typeof usage?.cost === "number" && !usage.is_byok) reply.usage.usd = usage.cost;
  if (reasoningDetails.length === 0) return reply;
  const providerOptions = { openrouter: { reasoning_details: joinPieces(reasoningDetails) } };
  // On a reasoning part, they go when a rewritten history loses its reasoning.
  const reasoning = reply.content.find((part) => part.type === "reasoning");
  if (reasoning) reasoning.providerOptions = providerOptions;
  else reply.content.push({ type: "reasoning", text: "", providerOptions });
  return reply;
}

/** A block's text streams in pieces, and its signature covers the whole. */
function joinPieces(pieces: JSONObject[]): JSONObject[] {
  const blocks: JSONObject[] = [];
  for (const piece of pieces) {
    const last = blocks.at(-1);
    const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" && "summary";
    if (field && last && last.type === piece.type && last.index === piece.index && !last.signature) {
      Object.assign(last, piece, { [field]: `${last[field] ?? ""}${piece[field] ?? ""}` });
    } else blocks.push({ ...piece });
  }
  return blocks;
}
