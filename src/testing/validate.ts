import type { Block, Conversation, Message } from "./conversation.ts";
import { EMPTY_PREFIX, type Prefix, sign } from "./prefix.ts";

const MAX_BREAKPOINTS = 4;
const MIN_OUTPUT_TOKENS = 16;

/** The first reason why a real provider would refuse the request. */
export function findFault({ messages, maxOutputTokens }: Conversation, prefixes: Prefix[]): string | undefined {
  if (maxOutputTokens !== undefined && maxOutputTokens < MIN_OUTPUT_TOKENS) {
    return `The output cap must be at least ${MIN_OUTPUT_TOKENS} tokens, but is ${maxOutputTokens}.`;
  }
  const breakpoints = prefixes.filter(({ block }) => block?.breakpoint).length;
  if (breakpoints > MAX_BREAKPOINTS) {
    return `At most ${MAX_BREAKPOINTS} blocks may have cache_control, but ${breakpoints} do.`;
  }
  if (messages.length === 0) return "The history has no messages.";
  const empty = messages.findIndex(({ blocks }) => blocks.length === 0 || blocks.some(isBlank));
  if (empty >= 0) return `Message ${empty} is empty or has an empty text block.`;
  if (messages.at(-1)?.role === "assistant") return "The history ends in an assistant message.";
  return findCallFault(messages) ?? findThinkingFault(prefixes);
}

function isBlank({ kind, text, images }: Block): boolean {
  return kind === "text" && !images && !/\S/.test(text);
}

function findCallFault(messages: Message[]): string | undefined {
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const [index, { role, blocks }] of messages.entries()) {
    if (role !== "tool" && open.size > 0) {
      return `Message ${index} comes before the result of tool call ${[...open].join(", ")}.`;
    }
    for (const { kind, id = "", text } of blocks) {
      if (kind === "call") {
        if (!id) return `A tool call in message ${index} has no id.`;
        if (seen.has(id)) return `The tool call id ${id} is used twice.`;
        if (!isJsonObject(text)) return `The arguments of tool call ${id} are not a valid JSON object.`;
        seen.add(id);
        open.add(id);
      } else if (kind === "result" && !open.delete(id)) {
        return seen.has(id) ? `Tool call ${id} has two results.` : `The tool result ${id} has no call before it.`;
      }
    }
  }
  return open.size > 0 ? `Tool call ${[...open].join(", ")} has no result.` : undefined;
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

function findThinkingFault(prefixes: Prefix[]): string | undefined {
  let before = EMPTY_PREFIX;
  for (const prefix of prefixes) {
    const { block } = prefix;
    if (!block) continue;
    if (block.kind === "reasoning" && block.id !== undefined && block.id !== sign(before, block.text)) {
      return "Invalid signature in a thinking block: it was altered, or the system prompt, the tools or an earlier message changed.";
    }
    before = prefix;
  }
  return undefined;
}
