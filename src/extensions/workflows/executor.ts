/** Runs units to their end, through as many attempts as they may have. */
import { messageOf, Refusal } from "../../core/errors.ts";
import { tryAgent } from "./nodes/agent.ts";
import type { InformedAttempt, Parts, Try, TryEnding } from "./nodes/attempt.ts";
import { tryFunction } from "./nodes/function.ts";
import { tryShell } from "./nodes/shell.ts";
import type { NodeEnding, Unit } from "./unit.ts";

/** Quick idempotent functions run back to back and share one commit, for this long at most. */
const LONGEST_TICK_MS = 5;

export class Executor {
  readonly #parts: Parts;
  readonly #running = new Set<AbortController>();
  #isCancelled = false;
  #lastCommit = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `first` may be an attempt from before a resume. If the task's signal has aborted, ignore the ending. */
  async run(unit: Unit, first: InformedAttempt = { attempt: 0 }): Promise<NodeEnding> {
    const { retries = 0, token_budget = Number.POSITIVE_INFINITY } = unit.node.spec;
    for (let attempt = first; ; ) {
      const controller = new AbortController();
      let ending: TryEnding;
      this.#running.add(controller);
      try {
        ending = await this.#try({ unit, attempt, controller });
      } catch (error) {
        ending = { status: "failed", text: messageOf(error) };
      }
      this.#running.delete(controller);
      if (ending.status === "completed" || this.#parts.signal.aborted) return ending;
      if (this.#isCancelled) return { status: "stopped", text: ending.text };
      const spent = (attempt.spent ?? 0) + (ending.tokens ?? 0);
      if (ending.final || attempt.attempt >= retries || spent >= token_budget) return ending;
      const failure = { from: `an earlier attempt at ${unit.name}`, status: ending.status, text: ending.text };
      attempt = { attempt: attempt.attempt + 1, spent, failure };
    }
  }

  cancelAll(reason: string): void {
    this.#isCancelled = true;
    for (const controller of this.#running) controller.abort(new Refusal(reason));
  }

  #try(given: Try): Promise<TryEnding> {
    const parts = this.#parts;
    const { work, node } = given.unit;
    if (work.kind === "agent") return tryAgent(parts, given);
    if (work.kind === "shell") return tryShell(parts, given, work);
    const { clock, journal } = parts.tree.deps;
    if (!node.spec.idempotent || clock.now() - this.#lastCommit < LONGEST_TICK_MS)
      return tryFunction(parts, given, work);
    return journal.committed().then(() => {
      this.#lastCommit = clock.now();
      return tryFunction(parts, given, work);
    });
  }
}
