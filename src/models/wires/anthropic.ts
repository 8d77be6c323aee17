/** Anthropic messages. */
import { createAnthropic } from "@ai-sdk/anthropic";
import type { Call, Endpoint, Wire } from "../wire.ts";
import { assembledWire } from "./assembled.ts";
import type { Assembly } from "./events.ts";

/** Covey asks for no other kind, and the package would refuse a whole answer for one that it doesn't know. */
const KINDS = ["text", "thinking", "redacted_thinking", "tool_use"];

type Counts = Record<string, unknown>;

type Delta =
  | { type: "text_delta"; text: string }
  | { type: "thinking_delta"; thinking: string }
  | { type: "signature_delta"; signature: string }
  | { type: "input_json_delta"; partial_json: string };

interface Block {
  type: string;
  text: string;
  thinking: string;
  signature: string;
  /** As it starts, which some gateways use for the whole of a call's arguments. */
  input?: unknown;
  json: string;
}

type Event =
  | { type: "message_start"; message: { usage?: Counts } }
  | { type: "content_block_start"; index: number; content_block: Pick<Block, "type"> }
  | { type: "content_block_delta"; index: number; delta: Delta }
  | { type: "message_delta"; delta: { stop_reason?: string | null }; usage?: Counts }
  | { type: "error"; error: object };

export function anthropicWire(endpoint: Endpoint): Wire {
  return assembledWire(endpoint, {
    modelWith: (settings) => createAnthropic(settings)(endpoint.modelId),
    assemblyFor,
    // Arguments may be cut off or malformed, so they pass through as one string.
    restore: (output) => (output.type === "tool-call" ? { ...output, input: JSON.parse(output.input) } : output),
  });
}

function assemblyFor({ onBegin, onDelta }: Call): Assembly<Event> {
  const blocks = new Map<number, Block>();
  const usage: Counts = { input_tokens: 0, output_tokens: 0 };
  let stop_reason: string | null | undefined;

  function count(counts: Counts = {}): void {
    for (const name in counts) usage[name] = counts[name] ?? usage[name];
  }

  function extend(block: Block, delta: Delta): void {
    if (delta.type === "text_delta") {
      block.text += delta.text;
      onDelta("text", delta.text);
    } else if (delta.type === "thinking_delta") {
      block.thinking += delta.thinking;
      onDelta("reasoning", delta.thinking);
    } else if (delta.type === "input_json_delta") {
      block.json += delta.partial_json;
      onDelta("tool", delta.partial_json);
    } else if (delta.type === "signature_delta") block.signature = delta.signature;
  }

  return {
    add(event) {
      switch (event.type) {
        case "message_start":
          // A gateway that retries by itself would splice two answers.
          if (blocks.size > 0) throw new Error("the stream began again");
          count(event.message.usage);
          return onBegin();
        case "content_block_start":
          return void blocks.set(event.index, {
            text: "",
            thinking: "",
            signature: "",
            json: "",
            ...event.content_block,
          });
        case "content_block_delta": {
          const block = blocks.get(event.index);
          return block && extend(block, event.delta);
        }
        case "message_delta":
          stop_reason = event.delta.stop_reason ?? stop_reason;
          return count(event.usage);
        case "error":
          throw { ...event.error, responseBody: JSON.stringify(event) };
      }
    },
    whole() {
      const known = [...blocks.values()].filter(({ type }) => KINDS.includes(type));
      const content = known.map(({ json, ...block }) => ({ ...block, input: json || JSON.stringify(block.input) }));
      return { type: "message", content, stop_reason, usage };
    },
  };
}
