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
  /** The program has shown that a model is at work for it. */
  isBilled = false;
  readonly #parts: MeterParts;
  readonly #controller = new AbortController();
  #slot?: Disposable;
  #reservation?: Disposable;
  #checks: Promise<unknown> = Promise.resolve();
  /** Estimates: of the program's context up to message `#measured`, and of the spend that it has yet to report. */
  #context = OWN_PROMPT_TOKENS;
  #measured = 0;
  #unreported = 0;

  constructor(parts: MeterParts) {
    this.#parts = parts;
    this.signal = AbortSignal.any([parts.turn.signal, this.#controller.signal]);
  }

  async wake(): Promise<void> {
    this.#slot ??= await this.#parts.turn.slot();
  }

  /** For a request that waits for Covey's word. Does nothing while one is open. */
  async admit(): Promise<void> {
    const { turn, history, promptTokens } = this.#parts;
    if (turn.pending.request !== undefined) return;
    await this.wake();
    this.#unreported = promptTokens === undefined ? this.#estimate() : history.tokens(promptTokens);
    await this.#check();
    turn.record({ type: "requested", estimate: this.#unreported });
    await turn.committed();
  }

  /** For a program that goes on unasked. A request stays open, so that its estimate is charged if it is cut off. */
  keepOpen(): void {
    this.#unreported += this.#estimate();
    this.#parts.turn.record({ type: "requested", estimate: this.#unreported });
  }

  /** Replaces the estimate so far with what such a program has reported. */
  async account(usage: Usage): Promise<void> {
    this.#parts.turn.record({ type: "request_ended", ...(await this.charge(usage)) });
    this.#unreported = 0;
    this.keepOpen();
    this.review();
  }

  /** Stops such a program once it is past a limit. */
  review(): void {
    this.#checks = this.#checks.then(() => this.#check()).catch((error) => this.#controller.abort(error));
  }

  /** With no usage, the estimate. */
  async charge(usage?: Usage): Promise<Spend> {
    const { turn, model } = this.#parts;
    return turn.charge(usage && { ...usage, usd: (await model.price?.(usage).catch(() => undefined)) ?? usage.usd });
  }

  /** While the program waits for Covey, it holds nothing. */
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

  /** One more request, in which all that an earlier one sent is taken to be cached. */
  #estimate(): number {
    const { history, limits } = this.#parts;
    const known = this.#context * (this.#measured > 0 ? limits.cachedWeight : 1);
    const fresh = estimateTokens(JSON.stringify(history.messages.slice(this.#measured)));
    this.#measured = history.messages.length;
    this.#context += fresh;
    return Math.ceil(known + fresh);
  }
}
