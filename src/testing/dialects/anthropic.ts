import type { AnswerPart } from "../answer.ts";
import {
  addSystem,
  type Block,
  type Conversation,
  definitionBlock,
  extendMessage,
  imageBlock,
  resultBlock,
} from "../conversation.ts";
import type { HttpFailure } from "../script.ts";
import { type Dialect, namedEvent } from "./dialect.ts";

type Part = { cache_control?: object } & (
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string; signature?: string }
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | { type: "tool_result"; tool_use_id: string; content?: Content; is_error?: boolean }
  | { type: "image" | "document"; source: object }
);
type Content = string | Part[];

interface MessagesBody {
  model: string;
  system?: Content;
  messages: { role: "system" | "user" | "assistant"; content: Content }[];
  tools?: { name: string; cache_control?: object }[];
  max_tokens: number;
  thinking?: { type: string };
  output_config?: { effort?: string };
  cache_control?: object;
}

const STOP_REASONS = { stop: "end_turn", calls: "tool_use", length: "max_tokens" };
const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** Anthropic messages. */
export const anthropic: Dialect<MessagesBody> = {
  caching: "breakpoints",
  overflow: (tokens, limit) => ({ message: `prompt is too long: ${tokens} tokens > ${limit} maximum` }),
  error,

  decode(body) {
    const conversation: Conversation = {
      model: body.model,
      reasoning: body.output_config?.effort ?? body.thinking?.type,
      maxOutputTokens: body.max_tokens,
      tools: (body.tools ?? []).map(({ cache_control, ...tool }) => ({
        ...definitionBlock(tool.name, tool),
        breakpoint: Boolean(cache_control),
      })),
      system: decodeContent(body.system),
      messages: [],
    };
    for (const { role, content } of body.messages) {
      const blocks = decodeContent(content);
      if (role === "system") addSystem(conversation, blocks);
      else if (role === "assistant" || blocks.length === 0) conversation.messages.push({ role, blocks });
      else for (const block of blocks) extendMessage(conversation, block.kind === "result" ? "tool" : "user", block);
    }
    const last = conversation.messages.at(-1)?.blocks.at(-1);
    if (last && body.cache_control) last.breakpoint = true;
    return conversation;
  },

  *encode({ parts, finish, error: message, usage }, { model }, id) {
    const input = {
      input_tokens: usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens,
      cache_read_input_tokens: usage.cached_input_tokens,
      cache_creation_input_tokens: usage.cache_write_tokens,
    };
    const head = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], stop_reason: null };
    yield namedEvent("message_start", { message: { ...head, usage: { ...input, output_tokens: 0 } } });
    for (const [index, part] of parts.entries()) {
      const { start, deltas } = encodePart(part);
      yield namedEvent("content_block_start", { index, content_block: start });
      for (const delta of deltas) yield namedEvent("content_block_delta", { index, delta });
      yield namedEvent("content_block_stop", { index });
    }
    if (message !== undefined) yield namedEvent("error", error({ status: 529, message }));
    if (!finish) return;
    yield namedEvent("message_delta", {
      delta: { stop_reason: STOP_REASONS[finish], stop_sequence: null },
      usage: { ...input, output_tokens: usage.output_tokens },
    });
    yield namedEvent("message_stop", {});
  },
};

function error({ status, message, code }: HttpFailure): object {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  return { type: "error", error: { type, message, details: code && { error_code: code } } };
}

function decodeContent(content: Content = []): Block[] {
  if (typeof content === "string") return [{ kind: "text", text: content }];
  return content.map((part) => {
    const block = decodePart(part);
    block.breakpoint = Boolean(part.cache_control);
    return block;
  });
}

function decodePart(part: Part): Block {
  switch (part.type) {
    case "text":
      return { kind: "text", text: part.text };
    case "thinking":
      return { kind: "reasoning", text: part.thinking, id: part.signature ?? "" };
    case "tool_use":
      return { kind: "call", id: part.id, name: part.name, text: JSON.stringify(part.input) };
    case "tool_result":
      return resultBlock(part.tool_use_id, decodeContent(part.content), part.is_error);
    default:
      return imageBlock(part.source);
  }
}

function encodePart({ kind, id, name, deltas }: AnswerPart): { start: object; deltas: object[] } {
  switch (kind) {
    case "text":
      return { start: { type: "text", text: "" }, deltas: deltas.map((text) => ({ type: "text_delta", text })) };
    case "reasoning":
      return {
        start: { type: "thinking", thinking: "", signature: "" },
        deltas: [
          ...deltas.map((thinking) => ({ type: "thinking_delta", thinking })),
          { type: "signature_delta", signature: id },
        ],
      };
    case "call":
      return {
        start: { type: "tool_use", id, name, input: {} },
        deltas: deltas.map((partial_json) => ({ type: "input_json_delta", partial_json })),
      };
  }
}
