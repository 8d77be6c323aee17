import type { Spend } from "../core/events.ts";

export interface Budgets {
  budget?: number;
  budgetUsd?: number;
}

/** Doubling a tiny budget might not pay for one more request. */
const LEAST_RAISE = { tokens: 100_000, usd: 0.5 };

/** Limits under which a run that has spent this much can go on. */
export function higherBudget({ tokens, usage }: Spend, { budget = 0, budgetUsd }: Budgets): Budgets {
  const raised = (limit: number, spent: number, least: number) => Math.max(limit, spent) + Math.max(limit, least);
  const forTokens = { budget: raised(budget, tokens, LEAST_RAISE.tokens) };
  if (budgetUsd === undefined) return forTokens;
  const forPrice = { budgetUsd: raised(budgetUsd, usage.usd ?? 0, LEAST_RAISE.usd) };
  // With less than this left, the token limit may have stopped the run too, so both are raised.
  return budget - tokens < LEAST_RAISE.tokens ? { ...forTokens, ...forPrice } : forPrice;
}
