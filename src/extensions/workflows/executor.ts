/** Runs units to their end, through as many attempts as they may have. */
import { messageOf, Refusal } from "../../core/errors.ts";
import { runAgentNode } from "./nodes/agent.ts";
import type { AttemptEnding, AttemptWithFailure, RunContext, RunningAttempt } from "./nodes/attempt.ts";
import { runFunctionNode } from "./nodes/function.ts";
import { runShellNode } from "./nodes/shell.ts";
import type { NodeEnding, Unit } from "./unit.ts";

/** Quick idempotent functions run back to back and share one commit, for this long at most. */
const LONGEST_TICK_MS = 5;

export class Executor {
  readonly #context: RunContext;
  readonly #running = new Set<AbortController>();
  #isCancelled = false;
  #lastCommit = 0;

  constructor(context: RunContext) {
    this.#context = context;
  }

  /** `first` may be an attempt from before a resume. If the task's signal has aborted, ignore the ending. */
  async run(unit: Unit, first: AttemptWithFailure = { attempt: 0 }): Promise<NodeEnding> {
    const { retries = 0, token_budget = Number.POSITIVE_INFINITY } = unit.node.spec;
    for (let attempt = first; ; ) {
      const controller = new AbortController();
      let ending: AttemptEnding;
      this.#running.add(controller);
      try {
        ending = await this.#attempt({ unit, attempt, controller });
      } catch (error) {
        ending = { status: "failed", text: messageOf(error) };
      }
      this.#running.delete(controller);
      if (ending.status === "completed" || this.#context.signal.aborted) return ending;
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

  #attempt(given: RunningAttempt): Promise<AttemptEnding> {
    const context = this.#context;
    const { work, node } = given.unit;
    if (work.kind === "agent") return runAgentNode(context, given);
    if (work.kind === "shell") return runShellNode(context, given, work);
    const { clock, journal } = context.tree.deps;
    if (!node.spec.idempotent || clock.now() - this.#lastCommit < LONGEST_TICK_MS)
      return runFunctionNode(context, given, work);
    return journal.committed().then(() => {
      this.#lastCommit = clock.now();
      return runFunctionNode(context, given, work);
    });
  }
}
