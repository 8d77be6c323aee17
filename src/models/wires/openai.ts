/** OpenAI Responses. Its stream repeats each item whole once that is done, so deltas are only shown. */
import { createOpenAI } from "@ai-sdk/openai";
import type { Call, Endpoint, Wire } from "../wire.ts";
import { assembledWire } from "./assembled.ts";
import type { Assembly } from "./events.ts";

/** Covey asks for no other kind, and the package would refuse a whole answer for one that it doesn't know. */
const KINDS = ["message", "reasoning", "function_call"];

const DELTAS: Record<string, "text" | "reasoning" | "tool"> = {
  "response.output_text.delta": "text",
  "response.refusal.delta": "text",
  "response.reasoning_summary_text.delta": "reasoning",
  "response.function_call_arguments.delta": "tool",
};

interface Item {
  type: string;
  content?: object[] | null;
}

interface Event {
  type: string;
  delta?: string;
  item?: Item;
  error?: object;
  response?: { output?: Item[]; error?: object | null; incomplete_details?: object | null; usage?: object | null };
}

export function openaiWire(endpoint: Endpoint): Wire {
  const modelWith = (settings: object) => createOpenAI(settings).responses(endpoint.modelId);
  return assembledWire(endpoint, { modelWith, assemblyFor });
}

function assemblyFor({ onBegin, onDelta }: Call): Assembly<Event> {
  const done: Item[] = [];
  let ending: Event["response"];
  let hasBegun = false;
  return {
    add(event) {
      const { type, delta, item, response } = event;
      if (type === "error") throw event.error ?? event;
      if (type === "response.failed") throw response?.error ?? new Error("the response failed");
      // A rate limit or a quota can still refuse a response that was created, until its first item.
      if (item && !hasBegun) onBegin();
      hasBegun ||= item !== undefined;
      const kind = DELTAS[type];
      if (kind && delta) onDelta(kind, delta);
      else if (type === "response.output_item.done" && item) done.push(item);
      else if (type === "response.completed" || type === "response.incomplete") ending = response;
    },
    whole() {
      if (!ending) throw new Error("the stream ended without a finish reason");
      const { output = [], incomplete_details, usage } = ending;
      // Only the ending has an item that was cut off, and some servers leave its list empty.
      const items = [...done, ...output.slice(done.length)].filter(({ type }) => KINDS.includes(type));
      return { output: items.map(completed), incomplete_details, usage };
    },
  };
}

/** The package's schema wants lists that a stream may leave out. */
function completed(item: Item): object {
  const content = (item.content ?? []).map((part) => ({ ...part, annotations: [] }));
  return { role: "assistant", summary: [], ...item, content };
}
