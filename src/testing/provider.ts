import { STATUS_CODES } from "node:http";
import { abortable, sleep } from "../core/abort.ts";
import { type Clock, systemClock } from "../core/clock.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { addUsage, noUsage, type Usage } from "../core/usage.ts";
import { type Answer, composeAnswer } from "./answer.ts";
import { type Caching, PromptCache, STRIDE } from "./cache.ts";
import type { Conversation } from "./conversation.ts";
import { EMPTY_PREFIX, prefixesOf, sign } from "./prefix.ts";
import type { RecordedRequest } from "./request.ts";
import { type FullMove, type HttpFailure, type Script, toFullMove } from "./script.ts";
import { findFault } from "./validate.ts";

/** Where real providers differ. */
export interface ProviderQuirks {
  caching: Caching;
  overflow(tokens: number, limit: number): Omit<HttpFailure, "status">;
}

export interface ProviderOptions {
  /** The clock that `delayMs` runs on. */
  clock?: Clock;
  /** A request with more input tokens is rejected. Unlimited by default. */
  contextWindow?: number;
  /** `false` keeps `requests` empty, which saves memory in a long run. */
  record?: boolean;
}

export interface RequestLog<Request> {
  /** The requests that reached the script, in order. */
  readonly requests: Request[];
  /** The reason for each invalid request, and each error that the script threw. */
  readonly rejected: string[];
  /** The sum over all answers that have a finish reason. */
  readonly usage: Usage;
}

/** A response with an HTTP error status. */
export class HttpError extends Error {
  readonly failure: HttpFailure;
  readonly headers: Record<string, string>;

  constructor(failure: HttpFailure) {
    super(failure.message ?? STATUS_CODES[failure.status] ?? "Overloaded");
    this.failure = { ...failure, message: this.message };
    this.headers = failure.retryAfter === undefined ? {} : { "retry-after": String(failure.retryAfter) };
  }
}

/** What the scripted model and the server share: request checks, the script, the prompt cache and the request log. */
export class Provider<Request extends RecordedRequest> implements RequestLog<Request> {
  readonly requests: Request[] = [];
  readonly rejected: string[] = [];
  readonly usage = noUsage();
  readonly #cache = new PromptCache();
  readonly #script;
  readonly #options;
  #calls = 0;

  constructor(script: Script, options: ProviderOptions) {
    if (typeof script !== "function") throw new Refusal("A script is a function. For lists of moves, use byAgent(…).");
    this.#script = script;
    this.#options = options;
  }

  reject(failure: Omit<HttpFailure, "status">): HttpError {
    const httpError = new HttpError({ ...failure, status: 400 });
    this.rejected.push(httpError.message);
    return httpError;
  }

  /** Resolves when the response begins. Rejects with an `HttpError`, or with the reason of the request's signal. */
  async answer(conversation: Conversation, request: Request, quirks: ProviderQuirks): Promise<Answer> {
    const { clock = systemClock, contextWindow = Number.POSITIVE_INFINITY, record = true } = this.#options;
    request.signal.throwIfAborted();
    const prefixes = prefixesOf(conversation, STRIDE[quirks.caching]);
    const whole = prefixes.at(-1) ?? EMPTY_PREFIX;
    const fault = findFault(conversation, prefixes);
    if (fault) throw this.reject({ message: fault });
    if (whole.tokens > contextWindow) throw this.reject(quirks.overflow(whole.tokens, contextWindow));
    if (record) this.requests.push(request);

    const cache = this.#cache.lookUp(conversation, prefixes, quirks.caching);
    const move = await this.#play(request);
    if (move.delayMs) await sleep(move.delayMs, clock, request.signal);
    if (move.error) throw new HttpError(move.error);
    cache.store();

    const answer = composeAnswer(move, conversation.maxOutputTokens);
    this.#nameCalls(answer, conversation);
    for (const part of answer.parts) if (part.kind === "reasoning") part.id = sign(whole, part.text);
    const input = { input_tokens: whole.tokens, cached_input_tokens: cache.read, cache_write_tokens: cache.written };
    Object.assign(answer.usage, input, move.usage);
    if (answer.finish) {
      request.usage = answer.usage;
      addUsage(this.usage, answer.usage);
    }
    return answer;
  }

  async #play(request: Request): Promise<FullMove> {
    try {
      return toFullMove(await abortable(Promise.resolve(this.#script(request)), request.signal));
    } catch (error) {
      request.signal.throwIfAborted();
      throw this.reject({ message: `The script failed: ${messageOf(error)}` });
    }
  }

  /** Gives ids to calls that have none. It skips ids in the history, which an earlier process may have made. */
  #nameCalls({ parts }: Answer, { messages }: Conversation): void {
    const unnamed = parts.filter(({ kind, id }) => kind === "call" && id === undefined);
    if (unnamed.length === 0) return;
    const taken = new Set(messages.flatMap(({ blocks }) => blocks.map(({ id }) => id)));
    for (const part of unnamed) {
      do part.id = `call_${++this.#calls}`;
      while (taken.has(part.id));
    }
  }
}
