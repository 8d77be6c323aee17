/** What the command prints before and after a run. */

import { counted } from "../core/text.ts";
import { usageOf } from "../display/figures.ts";
import { type Budgets, higherBudget } from "../display/higher-budget.ts";
import { endingOf } from "../display/remarks.ts";
import { resultDisplayStatus } from "../display/status.ts";
import type { RunResult, Session, Settings, Usage } from "../index.ts";
import { EXIT } from "./exit.ts";

export interface Outcome {
  code: number;
  /** Why it isn't done. */
  problem?: string;
  /** The command that goes on. */
  next?: string;
}

export function warningsOf({ warnings, diagnostics }: Session): string[] {
  const problems = `${counted(diagnostics.length, "problem")} in role or skill files. See \`covey roles\`.`;
  return [...warnings, ...(diagnostics.length > 0 ? [problems] : [])];
}

export function summaryOf({ id, state }: Session, usage: Usage): string {
  return `Session ${id}: ${counted(state.agents.size, "agent")}, ${usageOf(usage)}`;
}

export function outcomeOf(result: RunResult, settings: Settings): Outcome {
  const { session, suspended, stop_reason } = result;
  const resume = `covey resume ${session}`;
  switch (suspended?.reason) {
    case "budget":
      return { code: EXIT.limit, problem: suspended.message, next: resume + flagsOf(higherBudget(result, settings)) };
    case "account":
    case "outage":
    case "remote":
      return { code: EXIT.limit, problem: suspended.message, next: resume };
    case "signal":
    case "crash":
      return { code: EXIT.interrupted, problem: "Interrupted. The work so far is saved.", next: resume };
  }
  if (stop_reason === "done") return { code: EXIT.done };
  const problem = endingOf(result);
  // A workflow goes on from the nodes that failed.
  const next = "counts" in result ? resume : undefined;
  if (resultDisplayStatus(stop_reason) !== "partial") return { code: EXIT.failed, problem, next };
  return { code: EXIT.limit, problem, next: next ?? `${resume} "Go on"` };
}

function flagsOf({ budget, budgetUsd }: Budgets): string {
  return (budget ? ` --budget ${budget}` : "") + (budgetUsd ? ` --budget-usd ${budgetUsd.toFixed(2)}` : "");
}
