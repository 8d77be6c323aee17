/** OpenAI Responses. Its stream repeats each item whole once that is done, though gateways leave parts of that out. */
import { createOpenAI } from "@ai-sdk/openai";
import type { AdapterCall, Endpoint, ProviderAdapter } from "../adapter.ts";
import { assembledAdapter } from "./assembled.ts";
import type { Assembler } from "./events.ts";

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
  id?: string;
  content?: { text?: string | null; refusal?: string | null }[] | null;
  summary?: object[] | null;
  /** A message's text so far, from its deltas. */
  streamed?: string;
}

interface Event {
  type: string;
  delta?: string;
  item?: Item;
  item_id?: string;
  error?: object;
  response?: {
    output?: Item[] | null;
    error?: object | null;
    incomplete_details?: object | null;
    usage?: object | null;
  };
}

export function openaiAdapter(endpoint: Endpoint): ProviderAdapter {
  const modelWith = (settings: object) => createOpenAI(settings).responses(endpoint.modelId);
  return assembledAdapter(endpoint, { modelWith, assemblerFor });
}

function assemblerFor({ onBegin, onDelta }: AdapterCall): Assembler<Event> {
  const items: Item[] = [];
  const open = new Set<Item>();
  let ending: Event["response"];

  function start(item: Item): Item {
    // A rate limit or a quota can still refuse a response that was created, until its first item.
    if (items.push(item) === 1) onBegin();
    open.add(item);
    return item;
  }

  /** Gateways change an item's id and index on the way, so its type may be all that there is to go by. */
  function find({ type, id }: Item): Item {
    let first: Item | undefined;
    for (const item of open) {
      if (item.type !== type) continue;
      if (item.id === id) return item;
      first ??= item;
    }
    return first ?? start({ type, id });
  }

  return {
    add(event) {
      const { type, delta, item, response } = event;
      if (type === "error" || event.error) throw event.error ?? event;
      if (type === "response.failed") throw response?.error ?? new Error("the response failed");
      const kind = DELTAS[type];
      if (kind && delta) {
        if (kind === "text") {
          const message = find({ type: "message", id: event.item_id });
          message.streamed = (message.streamed ?? "") + delta;
        }
        onDelta(kind, delta);
      } else if (type === "response.output_item.added" && item) start(item);
      else if (type === "response.output_item.done" && item) open.delete(Object.assign(find(item), item));
      else if (type === "response.completed") ending = response;
      else if (type === "response.incomplete") {
        ending = { ...response, incomplete_details: { reason: "incomplete", ...response?.incomplete_details } };
      }
    },
    assemble() {
      if (!ending) throw new Error("the stream ended without a finish reason");
      const { incomplete_details, usage } = ending;
      // The final event's list may not match the stream, so it only fills gaps.
      const streamed = new Set(items.map(({ type }) => type));
      const unfinished = new Map(open.values().map((item) => [item.id, item]));
      for (const item of ending.output ?? []) {
        const begun = unfinished.get(item.id);
        if (begun) open.delete(Object.assign(begun, item));
        else if (!streamed.has(item.type)) items[item.type === "reasoning" ? "unshift" : "push"](item);
      }
      const usable = items.filter((item) => KINDS.includes(item.type) && (item.streamed || !open.has(item)));
      return { output: usable.map(completed), incomplete_details, usage };
    },
  };
}

/** The package's schema is stricter about a whole answer than about a stream. */
function completed({ content, summary, streamed = "", ...item }: Item): object {
  const refusal = content?.map((part) => part.refusal).join("");
  const text = content?.map((part) => part.text).join("") || (refusal ? "" : streamed);
  const parts = [{ type: "output_text", text, annotations: [] }, ...(refusal ? [{ type: "refusal", refusal }] : [])];
  return { ...item, role: "assistant", summary: summary ?? [], content: parts };
}
