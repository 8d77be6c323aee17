/** An approval request as a host's dialog shows it: one text and a few choices. */

import { indent, inert } from "../core/text.ts";
import { approvalText, verdictOf } from "../display/calls.ts";
import type { Decision, Question } from "../index.ts";

export function dialogOf(question: Question): { text: string; choices: string[] } {
  const { title, subject, change, notes, choices } = approvalText(question, question.input);
  const lines = [`${title}:`, indent(subject), ...change.map(({ sign, text }) => `  ${sign} ${text}`), ...notes];
  return { text: inert(lines.join("\n")), choices: choices.map(({ label }) => label) };
}

export function decisionOf(choice: unknown): Decision {
  return { verdict: verdictOf(choice) };
}
