/** Answers what a worker asks of the session. Any answer can safely be given again after a crash. */

import { History } from "../../agent/history.ts";
import { pauseForBudget } from "../../agent/request.ts";
import { Refusal } from "../../core/errors.ts";
import type { Event } from "../../core/events.ts";
import type { Turn } from "../../core/runner.ts";
import type { Amount } from "../../core/usage.ts";
import { isGranted, seekApproval } from "../../tree/approvals.ts";
import { costOf, ratesOf } from "../../tree/budget.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { Answer, Need } from "./state.ts";

/** Enough for several requests, and a fiftieth of the default budget. */
const LEASE: Amount = { tokens: 200_000, usd: 2 };

type Deps = Uses<"tree" | "setup" | "loop">;

export class Needs {
  readonly #deps: Deps;
  readonly #turn: Turn;
  readonly #serving = new Set<Need>();
  #history?: History;

  constructor(deps: Deps, turn: Turn) {
    this.#deps = deps;
    this.#turn = turn;
  }

  apply(event: Event): void {
    this.#history?.apply(event);
  }

  /** Starts to answer each open need that isn't being answered yet. */
  serve(onFailure: (error: unknown) => void): void {
    for (const [id, need] of this.#turn.pending.remote?.needs ?? []) {
      if (this.#serving.has(need)) continue;
      this.#serving.add(need);
      this.#answer(id, need).then(() => this.#serving.delete(need), onFailure);
    }
  }

  /** Extends the lease by `least`, and by up to `LEASE` more if that leaves half of the free budget to others. */
  extendLease(least: Amount = { tokens: 0, usd: 0 }): void {
    const { budget, state } = this.#deps.tree;
    const spare = budget.spareFor(this.#turn.agent, 2 * state.busy.size);
    const sized = (unit: keyof Amount) => Math.max(least[unit], Math.min(least[unit] + LEASE[unit], spare[unit]));
    this.#turn.record({ type: "remote_leased", tokens: sized("tokens"), usd: sized("usd") });
  }

  async #answer(id: string, need: Need): Promise<void> {
    const { tree, setup, loop } = this.#deps;
    const turn = this.#turn;
    const answer = (facts: Answer, least?: Amount) => {
      if (turn.pending.remote?.needs.get(id) !== need) return;
      if (!facts.spent) this.extendLease(least);
      turn.record({ type: "remote_answered", id, ...facts });
    };
    if (need.kind === "calls") {
      this.#history ??= new History(turn.journal, turn.spill, turn.agent.path);
      await loop.call(turn, this.#history, need.calls);
      return answer({});
    }
    if (need.kind === "approval") return answer(await this.#decide(need));

    // A session that is about to be suspended gives out no slot.
    using _slot = await turn.slot();
    const { inputTokens, outputTokens } = need;
    const model = setup.models.get(turn.agent.spec.model);
    const rates = tree.limits.budgetUsd === undefined ? undefined : await ratesOf(model, inputTokens, outputTokens);
    const granted = await turn.reserve(model, inputTokens, outputTokens);
    if (granted === "run") return void pauseForBudget(turn);
    if (granted === "agent") return answer({ spent: granted });
    using reservation = granted;
    const { maxOutputTokens, limitedBy } = reservation;
    // One extra token's worth, so that rounding on the worker doesn't shorten the output.
    const usd = rates ? costOf(rates, inputTokens, maxOutputTokens + 1) : 0;
    answer({ limitedBy }, { tokens: inputTokens + maxOutputTokens, usd });
  }

  async #decide({ call, access, ruling }: Extract<Need, { kind: "approval" }>): Promise<Answer> {
    const { agent, signal, state } = this.#turn;
    // The worker may not have heard of a yes for the whole session.
    if (isGranted(state, ruling)) return {};
    try {
      return { feedback: await seekApproval(this.#deps.tree, agent, { call, access, ruling }, signal) };
    } catch (error) {
      if (error instanceof Refusal) return { refusal: error.message };
      throw error;
    }
  }
}
