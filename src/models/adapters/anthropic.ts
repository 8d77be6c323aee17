/** Anthropic messages. */
import { createAnthropic } from "@ai-sdk/anthropic";
import type { AdapterCall, Endpoint, ProviderAdapter } from "../adapter.ts";
import type { Output } from "../reply.ts";
import { assembledAdapter } from "./assembled.ts";
import type { Assembler } from "./events.ts";

/** Covey asks for no other kind, and the package would refuse a whole answer for one that it doesn't know. */
const KINDS = ["text", "thinking", "redacted_thinking", "tool_use"];

/** Thinking that has no signature can't be sent back, but the package's schema wants one. */
const UNSIGNED = "unsigned";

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
  signature?: string;
  /** The arguments in the block's start event. Some gateways send them all there. */
  input?: unknown;
  json: string;
}

type Start = Pick<Block, "type" | "signature">;

type Event =
  | { type: "message_start"; message: { id?: string; usage?: Counts } }
  | { type: "content_block_start"; index: number; content_block: Start }
  | { type: "content_block_delta"; index: number; delta: Delta }
  | { type: "message_delta"; delta: { stop_reason?: string | null }; usage?: Counts }
  | { type?: "error"; error?: object };

export function anthropicAdapter(endpoint: Endpoint): ProviderAdapter {
  return assembledAdapter(endpoint, {
    modelWith: (settings) => createAnthropic(settings)(endpoint.modelId),
    assemblerFor,
    restore,
  });
}

function restore(output: Output): Output {
  // Arguments may be cut off or malformed, so they pass through as one string.
  if (output.type === "tool-call") return { ...output, input: JSON.parse(output.input) };
  return output.providerMetadata?.anthropic?.signature === UNSIGNED ? { type: output.type, text: output.text } : output;
}

function assemblerFor({ onBegin, onDelta }: AdapterCall): Assembler<Event> {
  const blocks: Block[] = [];
  /** By type and index. Gateways use an index again, and send deltas to a block of another type or to none. */
  const latest = new Map<string, Block>();
  let id: string | undefined;
  const usage: Counts = { input_tokens: 0, output_tokens: 0 };
  let stop_reason: string | null | undefined;

  function count(counts: Counts = {}): void {
    for (const name in counts) usage[name] = counts[name] ?? usage[name];
  }

  function start(index: number, { signature, ...fields }: Start): Block {
    const block = { text: "", thinking: "", json: "", ...fields, signature: signature || UNSIGNED };
    blocks.push(block);
    latest.set(block.type + index, block);
    return block;
  }

  const blockAt = (index: number, type: string) => latest.get(type + index) ?? start(index, { type });

  function extend(index: number, delta: Delta): void {
    if (delta.type === "text_delta") {
      blockAt(index, "text").text += delta.text;
      onDelta("text", delta.text);
    } else if (delta.type === "thinking_delta") {
      blockAt(index, "thinking").thinking += delta.thinking;
      onDelta("reasoning", delta.thinking);
    } else if (delta.type === "input_json_delta") {
      const call = latest.get(`tool_use${index}`);
      if (call) call.json += delta.partial_json;
      onDelta("tool", delta.partial_json);
    } else if (delta.type === "signature_delta") blockAt(index, "thinking").signature = delta.signature;
  }

  return {
    add(event) {
      switch (event.type) {
        case "message_start":
          if (id && id === event.message.id) return;
          // A gateway that retries by itself would splice two answers.
          if (blocks.length > 0) throw new Error("the stream began again");
          id = event.message.id;
          count(event.message.usage);
          return onBegin();
        case "content_block_start":
          return void start(event.index, event.content_block);
        case "content_block_delta":
          return extend(event.index, event.delta);
        case "message_delta":
          stop_reason = event.delta.stop_reason ?? stop_reason;
          return count(event.usage);
        default:
          if (event.type === "error" || event.error) throw { ...event.error, responseBody: JSON.stringify(event) };
      }
    },
    assemble() {
      const known = blocks.filter(({ type }) => KINDS.includes(type));
      const content = known.map(({ json, input, ...block }) => ({
        ...block,
        input: json || JSON.stringify(input ?? {}),
      }));
      return { type: "message", content, stop_reason, usage };
    },
  };
}
