/** The slot, the budget and the step limit of one process. */

import type { History } from "../../agent/history.ts";
import { maxStepsOf } from "../../core/agent-config.ts";
import type { Spend } from "../../core/events.ts";
import type { Model } from "../../core/model.ts";
import type { BudgetLevel, Turn } from "../../core/runner.ts";
import { estimateTokens, type Usage } from "../../core/usage.ts";

/** About what Codex and opencode send before the first message. */
const OWN_PROMPT_TOKENS = 7000;
const RESERVED_OUTPUT = 8192;

/** The agent may make no further request. */
export class Halt extends Error {
  readonly limit: BudgetLevel | "steps";

  constructor(limit: Halt["limit"]) {
    super("A limit was reached.");
    this.limit = limit;
  }
}

export interface MeterParts {
  turn: Turn;
  history: History;
  /** Present for a program that reports each request, whose history Covey therefore knows. */
  promptTokens?: number;
  model: Pick<Model, "id" | "price">;
  limits: { maxSteps: number; cachedWeight: number };
}

export class Meter implements Disposable {
  /** Aborts with the turn, or with a `Halt`. */
  readonly signal: AbortSignal;
  /** The program has shown model output, so a request that is cut off is charged. */
  isBilled = false;
  readonly #parts: MeterParts;
  readonly #controller = new AbortController();
  #slot?: Disposable;
  #reservation?: Disposable;
  #checks: Promise<unknown> = Promise.resolve();
  /** The estimated tokens of the program's context, up to message `#measured`. */
  #context = OWN_PROMPT_TOKENS;
  #measured = 0;
  /** The estimated tokens that the program has used and not yet reported. */
  #unreported = 0;

  constructor(parts: MeterParts) {
    this.#parts = parts;
    this.signal = AbortSignal.any([parts.turn.signal, this.#controller.signal]);
  }

  async wake(): Promise<void> {
    this.#slot ??= await this.#parts.turn.slot();
  }

  /** Checks the limits and records a request, for a program that waits for it. Does nothing while one is open. */
  async admit(): Promise<void> {
    const { turn, history, promptTokens } = this.#parts;
    if (turn.pending.request !== undefined) return;
    await this.wake();
    this.#unreported = promptTokens === undefined ? this.#estimate() : history.tokens(promptTokens);
    await this.#check();
    turn.record({ type: "requested", estimate: this.#unreported });
    await turn.committed();
  }

  /** For a program that sends requests without waiting. One stays open, so that a cut-off is charged an estimate. */
  keepOpen(): void {
    this.#unreported += this.#estimate();
    this.#parts.turn.record({ type: "requested", estimate: this.#unreported });
  }

  /** Replaces the estimate so far with the usage that the program has reported. */
  async account(usage: Usage): Promise<void> {
    this.#parts.turn.record({ type: "request_ended", ...(await this.charge(usage)) });
    this.#unreported = 0;
    this.keepOpen();
    this.review();
  }

  /** Checks the limits in the background, and aborts `signal` if one is passed. */
  review(): void {
    this.#checks = this.#checks.then(() => this.#check()).catch((error) => this.#controller.abort(error));
  }

  /** Prices the usage, or the estimate if there is none. */
  async charge(usage?: Usage): Promise<Spend> {
    const { turn, model } = this.#parts;
    return turn.charge(usage && { ...usage, usd: (await model.price?.(usage).catch(() => undefined)) ?? usage.usd });
  }

  /** Frees the slot and the reservation, as while the program waits for Covey's tools. */
  rest(): void {
    this.#release();
    this.#slot?.[Symbol.dispose]();
    this.#slot = undefined;
  }

  [Symbol.dispose](): void {
    const { turn } = this.#parts;
    if (!turn.signal.aborted && turn.pending.request !== undefined) {
      turn.record({ type: "request_ended", ...(this.isBilled && turn.charge()) });
    }
    this.#controller.abort();
    this.rest();
  }

  async #check(): Promise<void> {
    const { turn, model, limits } = this.#parts;
    this.#release();
    this.signal.throwIfAborted();
    const maxSteps = maxStepsOf(turn.agent.spec, limits.maxSteps);
    const answer =
      turn.pending.steps < maxSteps ? await turn.reserve(model, this.#unreported, RESERVED_OUTPUT) : "steps";
    if (typeof answer === "string") this.#controller.abort(new Halt(answer));
    else this.#reservation = answer;
    if (this.signal.aborted) this.#release();
    this.signal.throwIfAborted();
  }

  #release(): void {
    this.#reservation?.[Symbol.dispose]();
    this.#reservation = undefined;
  }

  /** The input tokens of one more request. What an earlier request sent is taken to be cached. */
  #estimate(): number {
    const { history, limits } = this.#parts;
    const known = this.#context * (this.#measured > 0 ? limits.cachedWeight : 1);
    const fresh = estimateTokens(JSON.stringify(history.messages.slice(this.#measured)));
    this.#measured = history.messages.length;
    this.#context += fresh;
    return Math.ceil(known + fresh);
  }
}
