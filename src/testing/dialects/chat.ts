import { addSystem, type Conversation, definitionBlock, extendMessage, resultBlock } from "../conversation.ts";
import type { Dialect } from "./dialect.ts";
import { type Content, decodeContent, openai } from "./openai.ts";

type ChatMessage =
  | { role: "system" | "developer" | "user"; content: Content }
  | { role: "tool"; content: Content; tool_call_id: string }
  | {
      role: "assistant";
      content: Content;
      reasoning_content?: string;
      tool_calls?: { id: string; function: { name: string; arguments: string } }[];
    };

interface ChatBody {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string } }[];
  max_tokens?: number;
  max_completion_tokens?: number;
  reasoning_effort?: string;
  prompt_cache_key?: string;
  stream_options?: { include_usage?: boolean };
}

const FINISH_REASONS = { stop: "stop", calls: "tool_calls", length: "length" };

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

/** OpenAI chat completions. */
export const chat: Dialect<ChatBody> = {
  ...openai,

  decode(body) {
    const conversation: Conversation = {
      model: body.model,
      reasoning: body.reasoning_effort,
      maxOutputTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
      cacheKey: body.prompt_cache_key,
      tools: (body.tools ?? []).map((tool) => definitionBlock(tool.function.name, tool)),
      system: [],
      messages: [],
    };
    for (const message of body.messages) addMessage(conversation, message);
    return conversation;
  },

  *encode({ parts, finish, error, usage }, { model, stream_options }, id) {
    const head = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 0, model };
    const chunk = (delta: object, finish_reason: string | null = null) =>
      event({ ...head, choices: [{ index: 0, delta, finish_reason }] });

    yield chunk({ role: "assistant", content: "" });
    let index = -1;
    for (const { kind, id, name, deltas } of parts) {
      if (kind === "call") {
        yield chunk({ tool_calls: [{ index: ++index, id, type: "function", function: { name, arguments: "" } }] });
      }
      for (const delta of deltas) {
        if (kind === "call") yield chunk({ tool_calls: [{ index, function: { arguments: delta } }] });
        else yield chunk(kind === "text" ? { content: delta } : { reasoning_content: delta });
      }
    }
    if (error !== undefined) yield event(openai.error({ status: 500, message: error }));
    if (!finish) return;
    yield chunk({}, FINISH_REASONS[finish]);
    if (stream_options?.include_usage) {
      const counts = {
        prompt_tokens: usage.input_tokens,
        prompt_tokens_details: { cached_tokens: usage.cached_input_tokens },
        completion_tokens: usage.output_tokens,
        total_tokens: usage.input_tokens + usage.output_tokens,
      };
      yield event({ ...head, choices: [], usage: counts });
    }
    yield "data: [DONE]\n\n";
  },
};

function addMessage(conversation: Conversation, message: ChatMessage): void {
  const blocks = decodeContent(message.content);
  if (message.role === "assistant") {
    if (message.reasoning_content) blocks.unshift({ kind: "reasoning", text: message.reasoning_content });
    for (const { id, function: called } of message.tool_calls ?? []) {
      blocks.push({ kind: "call", id, name: called.name, text: called.arguments });
    }
    conversation.messages.push({ role: "assistant", blocks });
  } else if (message.role === "tool") extendMessage(conversation, "tool", resultBlock(message.tool_call_id, blocks));
  else if (message.role === "user") conversation.messages.push({ role: "user", blocks });
  else addSystem(conversation, blocks);
}
