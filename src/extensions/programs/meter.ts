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
export class LimitReached extends Error {
  readonly limit: BudgetLevel | "steps";

  constructor(limit: LimitReached["limit"]) {
    super("A limit was reached.");
    this.limit = limit;
  }
}

export interface MeterDeps {
  turn: Turn;
  history: History;
  /** Present for a program that reports each request, whose history Covey therefore knows. */
  promptTokens?: number;
  model: Pick<Model, "id" | "price">;
  limits: { maxSteps: number; cachedWeight: number };
}

export class Meter implements Disposable {
  /** Aborts with the turn, or with a `LimitReached`. */
  readonly signal: AbortSignal;
  /** The program has shown model output, so a request that is cut off is charged. */
  isBilled = false;
  readonly #deps: MeterDeps;
  readonly #controller = new AbortController();
  #slot?: Disposable;
  #reservation?: Disposable;
  #checks: Promise<unknown> = Promise.resolve();
  /** The estimated tokens of the program's context, up to message `#measured`. */
  #context = OWN_PROMPT_TOKENS;
  #measured = 0;
  /** The estimated tokens that the program has used and not yet reported. */
  #unreported = 0;

  constructor(deps: MeterDeps) {
    this.#deps = deps;
    this.signal = AbortSignal.any([deps.turn.signal, this.#controller.signal]);
  }

  async acquireSlot(): Promise<void> {
    this.#slot ??= await this.#deps.turn.slot();
  }

  /** Checks the limits and records a request, for a program that waits for it. Does nothing while one is open. */
  async beginRequest(): Promise<void> {
    const { turn, history, promptTokens } = this.#deps;
    if (turn.pending.request !== undefined) return;
    await this.acquireSlot();
    this.#unreported = promptTokens === undefined ? this.#estimate() : history.tokens(promptTokens);
    await this.#check();
    turn.record({ type: "requested", estimate: this.#unreported });
    await turn.committed();
  }

  /** For a program that sends requests without waiting. One stays open, so that a cut-off is charged an estimate. */
  estimateRequest(): void {
    this.#unreported += this.#estimate();
    this.#deps.turn.record({ type: "requested", estimate: this.#unreported });
  }

  /** Replaces the estimate so far with the usage that the program has reported. */
  async chargeReported(usage: Usage): Promise<void> {
    this.#deps.turn.record({ type: "request_ended", ...(await this.charge(usage)) });
    this.#unreported = 0;
    this.estimateRequest();
    this.checkLimits();
  }

  /** Checks the limits in the background, and aborts `signal` if one is passed. */
  checkLimits(): void {
    this.#checks = this.#checks.then(() => this.#check()).catch((error) => this.#controller.abort(error));
  }

  /** Prices the usage, or the estimate if there is none. */
  async charge(usage?: Usage): Promise<Spend> {
    const { turn, model } = this.#deps;
    return turn.charge(usage && { ...usage, usd: (await model.price?.(usage).catch(() => undefined)) ?? usage.usd });
  }

  /** Frees the slot and the reservation, as while the program waits for Covey's tools. */
  release(): void {
    this.#dropReservation();
    this.#slot?.[Symbol.dispose]();
    this.#slot = undefined;
  }

  [Symbol.dispose](): void {
    const { turn } = this.#deps;
    if (!turn.signal.aborted && turn.pending.request !== undefined) {
      turn.record({ type: "request_ended", ...(this.isBilled && turn.charge()) });
    }
    this.#controller.abort();
    this.release();
  }

  async #check(): Promise<void> {
    const { turn, model, limits } = this.#deps;
    this.#dropReservation();
    this.signal.throwIfAborted();
    const maxSteps = maxStepsOf(turn.agent.spec, limits.maxSteps);
    const answer =
      turn.pending.steps < maxSteps ? await turn.reserve(model, this.#unreported, RESERVED_OUTPUT) : "steps";
    if (typeof answer === "string") this.#controller.abort(new LimitReached(answer));
    else this.#reservation = answer;
    if (this.signal.aborted) this.#dropReservation();
    this.signal.throwIfAborted();
  }

  #dropReservation(): void {
    this.#reservation?.[Symbol.dispose]();
    this.#reservation = undefined;
  }

  /** The input tokens of one more request. What an earlier request sent is taken to be cached. */
  #estimate(): number {
    const { history, limits } = this.#deps;
    const known = this.#context * (this.#measured > 0 ? limits.cachedWeight : 1);
    const fresh = estimateTokens(JSON.stringify(history.messages.slice(this.#measured)));
    this.#measured = history.messages.length;
    this.#context += fresh;
    return Math.ceil(known + fresh);
  }
}
