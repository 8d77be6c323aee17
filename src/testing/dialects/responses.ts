import type { AnswerPart } from "../answer.ts";
import {
  addSystem,
  type Conversation,
  definitionBlock,
  extendMessage,
  joinText,
  resultBlock,
} from "../conversation.ts";
import { type Dialect, namedEvent } from "./dialect.ts";
import { type Content, decodeContent, openai } from "./openai.ts";

type Item =
  | { type?: "message"; role: "system" | "developer" | "user" | "assistant"; content: Content }
  | { type: "reasoning"; summary: Content; encrypted_content?: string }
  | { type: "function_call"; call_id: string; name: string; namespace?: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: Content }
  | { type: "agent_message"; content: { text?: string; encrypted_content?: string }[] }
  | { type: "item_reference" };

interface Tool {
  type: string;
  name?: string;
  /** In a namespace. */
  tools?: Tool[];
}

interface ResponsesBody {
  model: string;
  instructions?: string;
  input: string | Item[];
  tools?: Tool[];
  max_output_tokens?: number;
  reasoning?: { effort?: string };
  prompt_cache_key?: string;
  previous_response_id?: string;
}

const STATELESS =
  "This server stores nothing. Set store to false and send whole items, reasoning with encrypted_content.";

/** OpenAI Responses, stateless. A tool in a namespace is named `namespace.name`. */
export const responses: Dialect<ResponsesBody> = {
  ...openai,
  overflow: (tokens, limit) => ({
    ...openai.overflow(tokens, limit),
    message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
  }),

  decode(body) {
    if (body.previous_response_id) throw new Error(STATELESS);
    const conversation: Conversation = {
      model: body.model,
      reasoning: body.reasoning?.effort,
      maxOutputTokens: body.max_output_tokens ?? undefined,
      cacheKey: body.prompt_cache_key,
      tools: flatten(body).map(({ namespace, name, tool }) => definitionBlock(qualify(name, namespace), tool)),
      system: decodeContent(body.instructions),
      messages: [],
    };
    const items: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    for (const item of items) addItem(conversation, item);
    return conversation;
  },

  *encode({ parts, finish, error, usage }, body, id) {
    let sequence = 0;
    const event = (type: string, fields: object) =>
      namedEvent(`response.${type}`, { sequence_number: sequence++, ...fields });
    const output: object[] = [];
    const response = { id: `resp_${id}`, object: "response", created_at: 0, model: body.model, output };

    yield event("created", { response: { ...response, status: "in_progress" } });
    for (const [output_index, part] of parts.entries()) {
      const item_id = `item_${id}_${output_index}`;
      const { empty, whole, events } = encodePart(part, body);
      const item = { id: item_id, status: "completed", ...empty, ...whole };
      yield event("output_item.added", { output_index, item: { id: item_id, status: "in_progress", ...empty } });
      for (const [type, fields] of events) yield event(type, { item_id, output_index, ...fields });
      yield event("output_item.done", { output_index, item });
      output.push(item);
    }
    if (error !== undefined) {
      yield event("failed", {
        response: { ...response, status: "failed", error: { code: "server_error", message: error } },
      });
    }
    if (!finish) return;
    const status = finish === "length" ? "incomplete" : "completed";
    const counts = {
      input_tokens: usage.input_tokens,
      input_tokens_details: { cached_tokens: usage.cached_input_tokens },
      output_tokens: usage.output_tokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input_tokens + usage.output_tokens,
    };
    const incomplete_details = finish === "length" ? { reason: "max_output_tokens" } : null;
    yield event(status, { response: { ...response, status, incomplete_details, usage: counts } });
  },
};

function qualify(name: string, namespace?: string): string {
  return namespace ? `${namespace}.${name}` : name;
}

function flatten({ tools = [] }: ResponsesBody): { namespace?: string; name: string; tool: Tool }[] {
  return tools.flatMap((outer) => {
    const namespace = outer.tools && outer.name;
    return (outer.tools ?? [outer]).map((tool) => ({ namespace, name: tool.name ?? tool.type, tool }));
  });
}

function addItem(conversation: Conversation, item: Item): void {
  if (item.type === "function_call") {
    const name = qualify(item.name, item.namespace);
    extendMessage(conversation, "assistant", { kind: "call", id: item.call_id, name, text: item.arguments });
  } else if (item.type === "function_call_output") {
    extendMessage(conversation, "tool", resultBlock(item.call_id, decodeContent(item.output)));
  } else if (item.type === "agent_message") {
    // Mail between Codex's agents. Only a hosted model would really encrypt it.
    const text = item.content.map((part) => part.text ?? part.encrypted_content).join("");
    conversation.messages.push({ role: "user", blocks: decodeContent(text) });
  } else if (item.type === "reasoning" && item.encrypted_content) {
    extendMessage(conversation, "assistant", { kind: "reasoning", text: joinText(decodeContent(item.summary)) });
  } else if (item.type === "reasoning" || item.type === "item_reference") {
    throw new Error(STATELESS);
  } else if (!item.role) {
    throw new Error(`This server doesn't know input items of type ${item.type}.`);
  } else {
    const blocks = decodeContent(item.content);
    if (item.role === "assistant") extendMessage(conversation, "assistant", ...blocks);
    else if (item.role === "user") conversation.messages.push({ role: "user", blocks });
    else addSystem(conversation, blocks);
  }
}

/** An output item as it starts, the fields that fill it, and the events in between. */
function encodePart(
  { kind, id, name = "", text, deltas }: AnswerPart,
  body: ResponsesBody,
): { empty: object; whole: object; events: [string, object][] } {
  const stream = (type: string, fields: object, done: object): [string, object][] => [
    ...deltas.map((delta): [string, object] => [`${type}.delta`, { ...fields, delta }]),
    [`${type}.done`, { ...fields, ...done }],
  ];
  const framed = (frame: string, type: string, fields: object, part: object): [string, object][] => [
    [`${frame}.added`, { ...fields, part: { ...part, text: "" } }],
    ...stream(type, fields, { text }),
    [`${frame}.done`, { ...fields, part }],
  ];
  switch (kind) {
    case "text": {
      const part = { type: "output_text", text, annotations: [] };
      return {
        empty: { type: "message", role: "assistant", content: [] },
        whole: { content: [part] },
        events: framed("content_part", "output_text", { content_index: 0 }, part),
      };
    }
    case "reasoning": {
      const part = { type: "summary_text", text };
      return {
        empty: { type: "reasoning", summary: [], encrypted_content: id },
        whole: { summary: [part] },
        events: framed("reasoning_summary_part", "reasoning_summary_text", { summary_index: 0 }, part),
      };
    }
    case "call": {
      const tools = flatten(body);
      const tool =
        tools.find((one) => qualify(one.name, one.namespace) === name) ?? tools.find((one) => one.name === name);
      return {
        empty: {
          type: "function_call",
          call_id: id,
          name: tool?.name ?? name,
          namespace: tool?.namespace,
          arguments: "",
        },
        whole: { arguments: text },
        events: stream("function_call_arguments", {}, { arguments: text }),
      };
    }
  }
}
