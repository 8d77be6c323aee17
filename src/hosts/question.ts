/** An approval request as a host's dialog shows it: one text and a few choices. */
import { indent } from "../cli/format.ts";
import { inert } from "../cli/inert.ts";
import type { Decision } from "../core/events.ts";
import type { Question } from "../tree/approvals.ts";

const VERDICTS = new Map<unknown, Decision["verdict"]>([
  ["Allow once", "once"],
  ["Allow for the session", "session"],
  ["Deny", "deny"],
]);

export function dialogOf(question: Question): { text: string; choices: string[] } {
  const { agent, tool, subject, reason, rules, recommendation, input } = question;
  const { content, old_text, new_text, replace_all, url } = Object(input);
  const quote = (text: unknown, sign: string) => typeof text === "string" && text && indent(text, `  ${sign}`);
  const lines = [
    `${agent} asks to use ${tool}:`,
    indent(subject),
    tool === "web_fetch" && quote(url, ""),
    tool === "write" && quote(content, "+ "),
    ...(tool === "edit" ? [quote(old_text, "- "), quote(new_text, "+ "), replace_all && "  (in every place)"] : []),
    reason,
    recommendation && `Recommended: ${recommendation}`,
    rules.length > 0 && `A yes for the session allows: ${rules.join(", ")}`,
  ];
  const choices = [...VERDICTS].filter(([, verdict]) => verdict !== "session" || rules.length > 0);
  return { text: inert(lines.filter(Boolean).join("\n")), choices: choices.map(([label]) => String(label)) };
}

/** A dialog that was dismissed is a no. */
export function decisionOf(choice: unknown): Decision {
  return { verdict: VERDICTS.get(choice) ?? "deny" };
}
