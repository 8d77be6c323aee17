/** What the end of a run means to whoever started it. */
import type { Spend } from "../core/state.ts";
import type { Budgets } from "../session/api/adjust.ts";
import type { RunResult } from "../session/api/host.ts";
import type { Settings } from "../session/setup/settings.ts";
import { EXIT } from "./exit.ts";

export interface Outcome {
  code: number;
  /** Why it isn't done. */
  problem?: string;
  /** The command that goes on. */
  next?: string;
}

/** Doubling a tiny budget might not pay for one more request. */
const LEAST_RAISE = { tokens: 100_000, usd: 0.5 };

export function outcomeOf(result: RunResult, settings: Settings): Outcome {
  const { session, suspended, stop_reason, error } = result;
  const resume = `covey resume ${session}`;
  switch (suspended?.reason) {
    case "budget":
      return { code: EXIT.limit, problem: suspended.message, next: resume + flagsOf(higherBudget(result, settings)) };
    case "account":
    case "remote":
      return { code: EXIT.limit, problem: suspended.message, next: resume };
    case "signal":
    case "crash":
      return { code: EXIT.interrupted, problem: "Interrupted. The work so far is saved.", next: resume };
  }
  const limit = (problem: string) => ({ code: EXIT.limit, problem, next: `${resume} "Go on"` });
  switch (stop_reason) {
    case "done":
      return { code: EXIT.done };
    case "max_steps":
      return limit("The root agent reached its limit of steps (--max-steps), so the answer is partial.");
    case "truncated":
      return limit("The answer was cut off at the model's output limit.");
    case "budget_exceeded":
      return limit(error ?? "A token budget ran out, so the answer is partial.");
    default:
      return {
        code: EXIT.failed,
        problem: error ?? `The run ended with ${stop_reason}.`,
        next: "counts" in result ? resume : undefined,
      };
  }
}

/** Limits under which a run that has spent this much can go on. */
export function higherBudget({ tokens, usage }: Spend, { budget, budgetUsd }: Settings): Budgets {
  const raised = (limit: number, spent: number, least: number) => Math.max(limit, spent) + Math.max(limit, least);
  const forTokens = { budget: raised(budget, tokens, LEAST_RAISE.tokens) };
  if (budgetUsd === undefined) return forTokens;
  const forPrice = { budgetUsd: raised(budgetUsd, usage.usd ?? 0, LEAST_RAISE.usd) };
  // With less than this left, either cap may have been the one.
  return budget - tokens < LEAST_RAISE.tokens ? { ...forTokens, ...forPrice } : forPrice;
}

function flagsOf({ budget, budgetUsd }: Budgets): string {
  return (budget ? ` --budget ${budget}` : "") + (budgetUsd ? ` --budget-usd ${budgetUsd.toFixed(2)}` : "");
}
