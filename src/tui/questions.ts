/** All that the UI asks of the user has one shape: some text, and choices. */

import type { Suspension } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import type { Approval } from "../core/state.ts";
import { counted } from "../core/text.ts";
import { stoppingOf } from "../display/agents.ts";
import { approvalText, FEEDBACK } from "../display/calls.ts";
import { dollars, shortCount } from "../display/figures.ts";
import type { Session } from "../session/api/session.ts";
import type { Steerable } from "../session/control/steerable.ts";
import { higherBudget } from "../session/higher-budget.ts";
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

export function approvalQuestion(session: Steerable, approval: Approval): Question {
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
      pick: (text) => session.decide(approval.id, { verdict, reason: text || undefined }),
    })),
  };
}

export function suspensionQuestion(own: Session, { reason, message }: Suspension): Question {
  const raised = reason === "budget" ? higherBudget(own.state.run, own.settings) : {};
  const limits = [
    raised.budget && `${shortCount(raised.budget)} tokens`,
    raised.budgetUsd && dollars(raised.budgetUsd),
  ];
  const goOn = () => {
    if (reason === "budget") own.setBudget(raised);
    return own.run();
  };
  const titles: Partial<Record<typeof reason, string>> = {
    budget: "The budget is spent",
    account: "The provider refuses to go on",
  };
  return {
    title: titles[reason] ?? "This session was cut off",
    body: (width) => wrap(tint(`${message} ${counted(own.state.busy.size, "agent")} can go on.`), width),
    choices: [
      { label: reason === "budget" ? `Go on, up to ${limits.filter(Boolean).join(" and ")}` : "Go on", pick: goOn },
      { label: "Stop the unfinished work", pick: () => own.stop() },
    ],
  };
}

export function stopQuestion(session: Steerable, path: string): Question {
  return {
    title: stoppingOf(path),
    body: () => [],
    choices: [
      { label: "Stop", pick: () => session.stop(path === ROOT ? undefined : path) },
      { label: "Keep going", pick() {} },
    ],
  };
}
