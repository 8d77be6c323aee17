import { escapeText } from "../core/envelope.ts";
import type { Usage } from "../core/usage.ts";
import { type Conversation, joinText, type Message } from "./conversation.ts";
import type { ScriptMessage, ScriptRequest } from "./script.ts";

const TASK = /^<task agent="([^"]*)"[^>]*>\n(.*?)\n<\/task>/gms;
const RUNTIME_MESSAGE = /^<(message|task-notification|notice)[ >].*?<\/\1>/gms;
const ENVIRONMENT = /^<notice about="environment">.*?<\/notice>\n{0,2}/ms;

/** A request that reached the script. */
export interface RecordedRequest extends ScriptRequest {
  /** What it was billed, once it is answered. */
  usage?: Usage;
}

/** Works out each field when it is read, since most scripts read few. */
export class RequestView implements RecordedRequest {
  readonly model;
  readonly reasoning;
  readonly maxOutputTokens;
  readonly cacheKey;
  readonly signal;
  usage?: Usage;
  readonly #conversation;
  #messages?: ScriptMessage[];
  #assignment?: { agent: string; task: string };

  constructor(conversation: Conversation, signal: AbortSignal) {
    this.model = conversation.model;
    this.reasoning = conversation.reasoning;
    this.maxOutputTokens = conversation.maxOutputTokens;
    this.cacheKey = conversation.cacheKey;
    this.signal = signal;
    this.#conversation = conversation;
  }

  get system(): string {
    return joinText(this.#conversation.system);
  }

  get tools(): string[] {
    return this.#conversation.tools.map(({ name = "" }) => name);
  }

  get messages(): ScriptMessage[] {
    this.#messages ??= toMessages(this.#conversation.messages);
    return this.#messages;
  }

  get agent(): string {
    this.#assignment ??= findTask(this.#conversation.messages);
    return this.#assignment.agent;
  }

  get task(): string {
    this.#assignment ??= findTask(this.#conversation.messages);
    return this.#assignment.task;
  }

  get step(): number {
    return this.#conversation.messages.filter(isAssistant).length;
  }

  get last(): string {
    const { messages } = this.#conversation;
    const blocks = messages.slice(messages.findLastIndex(isAssistant) + 1).flatMap(({ blocks }) => blocks);
    return joinText(blocks.map((block) => ({ ...block, text: block.text.replace(ENVIRONMENT, "") })));
  }

  get text(): string {
    return this.#conversation.messages
      .flatMap(({ blocks }) => blocks)
      .filter(({ kind }) => kind !== "reasoning")
      .map(({ kind, name, text }) => (kind === "call" ? `${name}(${text})` : text))
      .join("\n");
  }
}

function isAssistant({ role }: Message): boolean {
  return role === "assistant";
}

function toMessages(messages: Message[]): ScriptMessage[] {
  const names = new Map<string, string>();
  return messages.map(({ role, blocks }) => {
    const message: ScriptMessage = { role, text: joinText(blocks), calls: [], results: [], images: 0 };
    for (const { kind, id = "", name = "", text, failed = false, images = [] } of blocks) {
      message.images += images.length;
      if (kind === "result") message.results.push({ id, name: names.get(id) ?? "", text, failed });
      if (kind !== "call") continue;
      names.set(id, name);
      message.calls.push({ id, name, input: JSON.parse(text) });
    }
    return message;
  });
}

function findTask(messages: Message[]): { agent: string; task: string } {
  let prompt = "";
  for (const { role, blocks } of messages.toReversed()) {
    if (role !== "user") continue;
    for (const { text } of blocks.toReversed()) {
      const [, agent, task = ""] = [...text.matchAll(TASK)].at(-1) ?? [];
      if (agent) return { agent: `/${agent}`, task: unescapeText(task) };
      prompt ||= text.replace(RUNTIME_MESSAGE, "").trim();
    }
  }
  return { agent: "/root", task: prompt };
}

/** Undoes only what `escapeText` does, so that entities in a brief stay as written. */
function unescapeText(text: string): string {
  const [head, ...rests] = text.split("&lt;");
  return head + rests.map((rest) => (escapeText(`<${rest}`).startsWith("<") ? "&lt;" : "<") + rest).join("");
}
