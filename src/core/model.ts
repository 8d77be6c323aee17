import type { JSONSchema7, LanguageModelV4Message } from "@ai-sdk/provider";
import type { Usage } from "./usage.ts";

export type Message = Exclude<LanguageModelV4Message, { role: "system" }>;

/** One part of an assistant message, ready to go back to the provider with its metadata. */
export type ReplyPart = Extract<Message, { role: "assistant" }>["content"][number];

export const REASONING_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
/** How long a model thinks before it answers. */
export type ReasoningEffort = (typeof REASONING_EFFORTS)[number];

/** A tool as a model sees it. */
export interface ToolSchema {
  name: string;
  description: string;
  inputSchema: JSONSchema7;
}

/** The fixed start of every request of an agent. */
export interface Prompt {
  system: string;
  tools: ToolSchema[];
}

export interface ModelRequest extends Prompt {
  messages: readonly Message[];
  maxOutputTokens: number;
  reasoning?: ReasoningEffort;
  /** Requests with one key share a prefix. */
  cacheKey: string;
  /** For a fork: how many messages its parent's last request had, so that a cache breakpoint can sit there. */
  sharedMessages?: number;
}

export interface Reply {
  /** A tool call's `input` is always a JSON object. Its id may be empty or used before. */
  content: ReplyPart[];
  /** By index in `content`: why a tool call's arguments could not be read. Its `input` is then `{}`. */
  malformed?: Record<number, string>;
  /** `length` is the output cap; `filtered` is the provider's refusal to go on. */
  finish: "stop" | "length" | "filtered";
  /** Absent where the provider reported none. */
  usage?: Usage;
}

/** What a reply says, without its reasoning and calls, and without commentary if it has anything else. */
export function replyTextOf(reply: Pick<Reply, "content">): string {
  return untrimmedTextOf(reply).trim();
}

export function untrimmedTextOf({ content }: Pick<Reply, "content">): string {
  const texts = content.filter((part) => part.type === "text");
  const final = texts.filter((part) => !isCommentary(part));
  return (final.length > 0 ? final : texts).map(({ text }) => text).join("");
}

function isCommentary({ providerOptions = {} }: ReplyPart): boolean {
  return Object.values(providerOptions).some(({ phase }) => phase === "commentary");
}

export interface ReplyOptions {
  signal: AbortSignal;
  /** The provider accepted the request: from here on it is billed, and its prefix is cached. */
  onBegin(): void;
  /** A rate limit refused the request, which now waits and is sent again. Called once at most. */
  onLimited?(message: string): void;
  onDelta(kind: "text" | "reasoning" | "tool", delta: string): void;
}

export interface Model {
  /** `provider/id` */
  readonly id: string;
  readonly contextWindow: number;
  readonly maxOutputTokens: number;
  /** One attempt, after waiting out any rate limit. Rejects at once on abort, and otherwise only with a `ModelError`. */
  reply(request: ModelRequest, options: ReplyOptions): Promise<Reply>;
  /** Dollars, where the price is known. Absent for models that never have one. */
  price?(usage: Usage): Promise<number | undefined>;
}

/**
 * - `transient`: another attempt may work.
 * - `overflow`: the history is too long for the model.
 * - `account`: a quota or a key, which every agent would run into.
 * - `fatal`: this request will never work.
 */
export type ModelFault = "transient" | "overflow" | "account" | "fatal";

export class ModelError extends Error {
  override name = "ModelError";
  readonly fault: ModelFault;
  /** How long the provider asks to be left alone. */
  retryAfterMs?: number;
  /** The address has refused, or sent no stream, ever since the model was opened, so it may well be wrong. */
  unreached = false;

  constructor(fault: ModelFault, message: string, options?: ErrorOptions) {
    super(message, options);
    this.fault = fault;
  }
}
