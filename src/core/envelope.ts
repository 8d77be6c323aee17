/**
 * How mail reads in a history. Mail is stored once and wrapped on every load, so these shapes are part of the
 * journal's format: changing them would change the past requests of stored sessions.
 */
import type { Event, Nudge } from "./events.ts";
import { HOST, ROOT } from "./paths.ts";
import { REINSTALL_NOTE } from "./result.ts";
import { beginning, brief, someOf } from "./text.ts";

export type MailEvent = Event<"mail" | "agent_result" | "task_ended">;

/** Saves a whole text under a name, and returns the file. */
export type Spill = (name: string, text: string) => string;

export const RESULT_CAP = 16_000;
const BATCH_CAP = 64_000;
/** Room for a status line and a pointer. A text shorter than this is never worth cutting. */
const OVERHEAD = 400;
const LONGEST_QUOTE = 500;

export function renderMail(mail: MailEvent[], spill: Spill): string {
  const texts = mail.map((each) => escapeText(mailTextOf(each)));
  const share = fairShare(texts.filter((_, index) => isOutcome(mail[index])).map((text) => text.length));
  const rendered = mail.map((each, index) => {
    const text = texts[index] ?? "";
    if (each.type === "mail" && !isOutcome(each)) return envelopeOf(each, text);
    if (text.length <= Math.max(share, OVERHEAD)) return notificationOf(each, text);
    const file = spill(`result-${each.seq}`, mailTextOf(each));
    return notificationOf(each, `${beginning(text, share)}\n[Cut. Read the whole in ${file}]`);
  });
  return rendered.join("\n\n");
}

/** A notice that is not mail. */
export function renderNotice(about: "environment" | Nudge, text: string): string {
  return tag("notice", { about }, escapeText(text));
}

/** The longest that any one result may be, so that short ones stay whole and the batch fits. */
function fairShare(lengths: number[]): number {
  const capped = lengths.map((length) => Math.min(length, RESULT_CAP)).sort((a, b) => a - b);
  if (capped.reduce((sum, length) => sum + length, 0) <= BATCH_CAP) return RESULT_CAP;
  let room = Math.max(0, BATCH_CAP - OVERHEAD * capped.length);
  for (const [index, length] of capped.entries()) {
    const share = Math.floor(room / (capped.length - index));
    if (length > share) return share;
    room -= length;
  }
  return RESULT_CAP;
}

function isOutcome(mail?: MailEvent): boolean {
  return mail?.type !== "mail" || mail.kind === "report";
}

function mailTextOf(mail: MailEvent): string {
  if (mail.type !== "agent_result") return mail.body;
  return [mail.error && `Error: ${mail.error}`, mail.body.text].filter(Boolean).join("\n\n");
}

function envelopeOf({ kind, agent, from, labels, body }: Event<"mail">, text: string): string {
  if (from === HOST && agent === ROOT) return body;
  if (kind === "notice") return tag(kind, {}, text);
  if (kind !== "task") return tag(kind, { from, ...labels }, text);
  // A small model that reads /root here takes it for its folder. As a target, a path needs no leading slash.
  return tag(kind, { agent: agent.slice(1), from: from.replace(/^\//, ""), ...labels }, text);
}

function notificationOf(mail: MailEvent, text: string): string {
  if (mail.type === "mail")
    return tag("task-notification", { from: mail.from, status: mail.status, ...mail.labels }, text);
  if (mail.type === "task_ended")
    return tag("task-notification", { task: mail.id, status: mail.status, workflow: mail.workflow }, text);
  const { agent, status, stop_reason, tool_calls, tokens, budget, duration_ms, branch, diffstat, merged } = mail;
  const doubt = mail.doubt && `The worktree may hold more: ${mail.doubt}.`;
  const partial = mail.partial || undefined;
  const files = someOf(mail.body.files, 10) || undefined;
  // These are attributes, since an agent could forge them in its text.
  const user = { ended_by_user: mail.by_user, steered_by_user: mail.body.steering && quoted(mail.body.steering) };
  const facts = { agent, status, stop_reason, partial, tool_calls, tokens, budget, duration_ms, ...user };
  return tag(
    "task-notification",
    {
      ...facts,
      files,
      branch,
      diffstat,
      merged,
      check: mail.check,
      note: mail.install && REINSTALL_NOTE,
      worktree: branch && !doubt ? undefined : mail.worktree,
      doubt,
    },
    text,
  );
}

/** What the user told an agent, on one line. */
export function quoted(steering: string[]): string {
  return steering.map((text) => brief(text, LONGEST_QUOTE)).join(" | ");
}

function tag(name: string, attributes: Record<string, string | number | boolean | undefined>, text: string): string {
  const pairs = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}="${String(value).replace(/["<>\n]/g, (found) => `&#${found.charCodeAt(0)};`)}"`);
  return `<${name}${pairs.join("")}>\n${text}\n</${name}>`;
}

/** Escapes only the tags that Covey itself uses, so that other code and markup stay as written. */
export function escapeText(text: string): string {
  return text.replace(/<(?=[\s/]{0,8}(?:task|message|notice|system|approval))/gi, "&lt;");
}
