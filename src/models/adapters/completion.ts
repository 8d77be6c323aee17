import type { JSONObject } from "@ai-sdk/provider";
import type { ReplyOptions } from "../../core/model.ts";
import type { Assembler } from "./events.ts";

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

interface ToolCall extends CallDelta {
  function: { name: string; arguments: string };
}

/** Mistral sends content as a list. */
type Content = string | { text?: string; thinking?: Content }[] | null | undefined;

interface Chunk {
  error?: unknown;
  usage?: JSONObject | null;
  choices?: {
    finish_reason?: string | null;
    delta?: {
      content?: Content;
      refusal?: string | null;
      reasoning?: string | null;
      reasoning_content?: string | null;
      reasoning_details?: JSONObject[] | null;
      tool_calls?: CallDelta[] | null;
    };
  }[];
}

/** Assembles a chat completion from its chunks. */
export class Completion implements Assembler<Chunk> {
  readonly reasoningDetails: JSONObject[] = [];
  usage: JSONObject | undefined;
  readonly #onDelta: ReplyOptions["onDelta"];
  readonly #outputCap: number;
  readonly #calls: ToolCall[] = [];
  readonly #callsByIndex = new Map<number, ToolCall[]>();
  readonly #written = { text: "", reasoning: "" };
  #refusal = "";
  #finish: string | undefined;

  constructor(onDelta: ReplyOptions["onDelta"], outputCap: number) {
    this.#outputCap = outputCap;
    this.#onDelta = onDelta;
  }

  add({ error, usage, choices }: Chunk): void {
    if (error) throw error;
    if (usage) this.usage = usage;
    const { delta, finish_reason } = choices?.[0] ?? {};
    if (finish_reason) this.#finish = finish_reason;
    if (!delta) return;
    this.#write("reasoning", delta.reasoning_content ?? delta.reasoning);
    this.#write("text", delta.content);
    if (delta.refusal) this.#refusal += delta.refusal;
    if (delta.reasoning_details) this.reasoningDetails.push(...delta.reasoning_details);
    if (delta.tool_calls) for (const call of delta.tool_calls) this.#addCall(call);
  }

  /** Some local servers give no finish reason. A stream that broke off would not go on to its usage and `[DONE]`. */
  done(): void {
    if (this.usage) this.#finish ??= Number(this.usage.completion_tokens) >= this.#outputCap ? "length" : "stop";
  }

  assemble(): object {
    const { text: content, reasoning } = this.#written;
    const message = { content, reasoning, refusal: this.#refusal, tool_calls: this.#calls };
    return { choices: [{ message, finish_reason: this.#finish }], usage: this.usage };
  }

  #write(kind: "text" | "reasoning", content: Content): void {
    if (!content) return;
    if (typeof content === "string") {
      this.#written[kind] += content;
      this.#onDelta(kind, content);
    } else for (const part of content) this.#write(part.thinking ? "reasoning" : kind, part.thinking ?? part.text);
  }

  #addCall({ index, id, function: given, extra_content }: CallDelta): void {
    const raw = given?.arguments ?? "";
    const text = typeof raw === "string" ? raw : JSON.stringify(raw);
    const atIndex = index == null ? this.#calls : (this.#callsByIndex.get(index) ?? []);
    let call = (id && atIndex.findLast((other) => other.id === id)) || atIndex.at(-1);
    if (!call || (given?.name && startsAnother(call, { index, id }, given.name, text))) {
      call = { index, function: { name: "", arguments: "" } };
      this.#calls.push(call);
      if (index != null) this.#callsByIndex.set(index, [...atIndex, call]);
    }
    call.id ||= id;
    call.extra_content ??= extra_content;
    call.function.name ||= given?.name ?? "";
    call.function.arguments += text;
    if (text) this.#onDelta("tool", text);
  }
}

/** Some servers give every call the same index or none, and others repeat the name in each chunk of one call. */
function startsAnother(call: ToolCall, { index, id }: CallDelta, name: string, text: string): boolean {
  if (!call.function.name) return false;
  if (name !== call.function.name || (index == null && !id)) return true;
  const isNewId = Boolean(id && call.id && id !== call.id);
  const opens = text.trimStart().startsWith("{");
  if (call.function.arguments === "") return isNewId;
  return (isNewId && (opens || !text)) || (opens && isJson(call.function.arguments));
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
