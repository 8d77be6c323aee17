/** A tool call as people see it: in a transcript, and in a request for approval. */

import type { ApprovalRequest, Decision } from "../core/events.ts";
import { brief } from "../core/text.ts";
import { approvalTitle } from "./agents.ts";
import { changeOf, type Line } from "./change.ts";
import type { DisplayStatus } from "./status.ts";
import type { Entry } from "./transcript.ts";

const CHOICES = [
  { verdict: "once", label: "Allow once" },
  { verdict: "session", label: "Allow for the session" },
  { verdict: "deny", label: "Deny" },
] as const;

export const FEEDBACK = "Tell the agent why (optional)";

/** A display shows all of it, in this order, and makes it inert. */
export interface ApprovalText {
  title: string;
  /** The whole command, path or address that needs approval. */
  subject: string;
  change: Line[];
  notes: string[];
  choices: { verdict: Decision["verdict"]; label: string }[];
}

export function approvalText(request: ApprovalRequest & { agent: string }, input: unknown): ApprovalText {
  const { tool, subject, reason, rules, recommendation, evidence = [] } = request;
  const change = diffOf(tool, input);
  const granted = rules.map((rule) => brief(rule, 160)).join(", ");
  return {
    title: approvalTitle(request),
    subject: change ? subject : fullSubjectOf(request, input),
    change: change ?? [],
    notes: [
      reason,
      ...(recommendation ? [`Recommended: ${recommendation}`] : []),
      ...evidence.map((each) => `• ${each}`),
      ...(granted ? [`A yes for the session allows: ${granted}`] : []),
    ],
    choices: CHOICES.filter(({ verdict }) => verdict !== "session" || granted),
  };
}

/** The arguments are shown too where they say more: a command or a redirect can ask for a domain that they don't name. */
function fullSubjectOf({ tool, subject }: ApprovalRequest, input: unknown): string {
  const json = JSON.stringify(input, undefined, 2);
  if (subject === JSON.stringify(input)) return json;
  const { command, env, url, path } = Object(input);
  const main = tool === "bash" ? command : tool === "web_fetch" ? url : tool === "read" ? path : json;
  // A workflow's command refers to its values as variables, so they are shown too.
  const values = Object.entries((tool === "bash" && env) || {}).map(
    ([name, value]) => `${name}=${JSON.stringify(value)}`,
  );
  return [subject, ...(main === subject ? [] : [main ?? json]), ...values].join("\n");
}

/** A dialog that was dismissed is a no. */
export function verdictOf(label: unknown): Decision["verdict"] {
  return CHOICES.find((choice) => choice.label === label)?.verdict ?? "deny";
}

/** As `changeOf`, with a note where an edit replaces every match. */
export function diffOf(tool: string, input: unknown): Line[] | undefined {
  const lines = changeOf(tool, input);
  return lines && Object(input).replace_all ? [...lines, { sign: " ", text: "(in every place)" }] : lines;
}

/** The text beside the tool's name, also before the call has started. */
export function subjectOf({ subject, input }: Entry<"call">): string {
  const { command, path, url } = Object(input);
  return String(command || subject || path || url || JSON.stringify(input).replace(/^{}$/, ""));
}

export function callDisplayStatus({ output, approval }: Entry<"call">): DisplayStatus {
  if (output) return output.failed ? "failed" : "completed";
  return approval && !approval.decision ? "needs approval" : "running";
}
