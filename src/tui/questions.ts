/** All that the UI asks of the user has one shape: some text, and choices. */
import { compact, counted } from "../cli/format.ts";
import { higherBudget } from "../cli/outcome.ts";
import { changeOf } from "../core/change.ts";
import type { Decision, Suspension } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import type { Approval } from "../core/state.ts";
import type { Session } from "../session/api/session.ts";
import type { Steerable } from "../session/control/steerable.ts";
import { changeRows } from "./views/change.ts";
import { dim, hang, tint, wrap } from "./views/text.ts";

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
  const { id, seq, agent, tool, subject, reason, rules, recommendation, evidence = [] } = approval;
  const { input } = session.journal.event<"approval_requested">(seq).body;
  const change = changeOf(tool, input);
  const { url, replace_all } = Object(input);
  const decide = (verdict: Decision["verdict"]) => (text: string) =>
    session.decide(id, { verdict, reason: text || undefined });
  return {
    title: `${agent} asks to use ${tool}`,
    body: (width) => [
      ...wrap(tint(tool === "web_fetch" && url ? String(url) : subject, "bold"), width, { trim: false }),
      ...(change ? changeRows(change, width) : []),
      ...(change && replace_all ? ["In every place."] : []),
      ...wrap(dim(reason), width),
      ...(recommendation ? wrap(tint(`It recommends: ${recommendation}`), width) : []),
      ...evidence.flatMap((each) => hang("• ", tint(each), width)),
      ...(rules.length > 0 ? wrap(dim(`For the session, this allows ${rules.join(", ")}`), width) : []),
    ],
    choices: [
      { label: "Allow once", pick: decide("once") },
      ...(rules.length > 0 ? [{ label: "Allow for the session", pick: decide("session") }] : []),
      { label: "Deny", wants: "Tell the agent why, if you like", pick: decide("deny") },
    ],
  };
}

export function suspensionQuestion(own: Session, { reason, message }: Suspension): Question {
  const raised = reason === "budget" ? higherBudget(own.state.run, own.settings) : {};
  const limits = [
    raised.budget && `${compact(raised.budget)} tokens`,
    raised.budgetUsd && `$${raised.budgetUsd.toFixed(2)}`,
  ];
  const goOn = () => {
    if (reason === "budget") own.setBudget(raised);
    return own.run();
  };
  const titles = { budget: "The budget is spent", account: "The provider refuses to go on" };
  return {
    title: reason in titles ? titles[reason as keyof typeof titles] : "This session was cut off",
    body: (width) => wrap(tint(`${message} ${counted(own.state.busy.size, "agent")} can go on.`), width),
    choices: [
      { label: reason === "budget" ? `Go on, up to ${limits.filter(Boolean).join(" and ")}` : "Go on", pick: goOn },
      { label: "Stop the unfinished work", pick: () => own.stop() },
    ],
  };
}

export function stopQuestion(session: Steerable, path: string): Question {
  const what = path === ROOT ? "every agent and task" : `${path} and all below it`;
  return {
    title: `Stop ${what}?`,
    body: () => [],
    choices: [
      { label: "Stop", pick: () => session.stop(path === ROOT ? undefined : path) },
      { label: "Keep going", pick() {} },
    ],
  };
}
