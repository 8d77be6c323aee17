/** All that the UI asks of the user has one shape: some text, and choices. */

import type { Client } from "../client/client.ts";
import { type Approval, ROOT, type Suspension } from "../client/state.ts";
import { stopPrompt } from "../display/agents.ts";
import { approvalText, FEEDBACK } from "../display/calls.ts";
import { dollars, shortCount } from "../display/figures.ts";
import { higherBudget } from "../display/higher-budget.ts";
import { counted } from "../display/text.ts";
import { changeRows, dim, tint, wrap } from "./views/text.ts";

export interface Choice {
  label: string;
  /** What the input asks for while this is selected. The choice then gets what was typed. */
  wants?: string;
  pick(text: string): unknown;
}

export interface Question {
  title: string;
  body(width: number): string[];
  choices: Choice[];
}

export function approvalQuestion(session: Client, approval: Approval): Question {
  const { input } = session.journal.event<"approval_requested">(approval.seq).body;
  const { title, subject, change, notes, choices } = approvalText(approval, input);
  return {
    title,
    body: (width) => [
      ...wrap(tint(subject, "bold"), width, { trim: false }),
      ...changeRows(change, width),
      ...wrap(dim(notes.join("\n")), width),
    ],
    choices: choices.map(({ verdict, label }) => ({
      label,
      wants: verdict === "deny" ? FEEDBACK : undefined,
      pick: (text) => session.command("decide", { id: approval.id, decision: { verdict, reason: text || undefined } }),
    })),
  };
}

export function suspensionQuestion(session: Client, { reason, message }: Suspension): Question {
  const { run, opened, busy } = session.state;
  const budgets = { budget: opened?.budget?.tokens, budgetUsd: opened?.budget?.usd };
  const raised = reason === "budget" ? higherBudget(run, budgets) : {};
  const limits = [
    raised.budget && `${shortCount(raised.budget)} tokens`,
    raised.budgetUsd && dollars(raised.budgetUsd),
  ];
  const goOn = async () => {
    if (reason === "budget") await session.command("setBudget", raised);
    await session.command("run", {});
  };
  const titles: Partial<Record<typeof reason, string>> = {
    budget: "The budget is spent",
    account: "The provider refuses to go on",
  };
  return {
    title: titles[reason] ?? "This session was cut off",
    body: (width) => wrap(tint(`${message} ${counted(busy.size, "agent")} can go on.`), width),
    choices: [
      { label: reason === "budget" ? `Go on, up to ${limits.filter(Boolean).join(" and ")}` : "Go on", pick: goOn },
      { label: "Stop the unfinished work", pick: () => session.command("stop", {}) },
    ],
  };
}

export function stopQuestion(session: Client, path: string): Question {
  return {
    title: stopPrompt(path),
    body: () => [],
    choices: [
      { label: "Stop", pick: () => session.command("stop", path === ROOT ? {} : { path }) },
      { label: "Keep going", pick() {} },
    ],
  };
}
