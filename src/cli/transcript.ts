/** One agent's whole history for a person to read, also the parts that compaction replaced. */
import type { MailEvent } from "../core/envelope.ts";
import type { Event } from "../core/events.ts";
import type { ReplyPart } from "../core/model.ts";
import { type Agent, lettersOf } from "../core/state.ts";
import type { StoredSession } from "../session/stored.ts";
import { indent } from "./format.ts";

type Entry = [title: string, text?: string];

export function* transcriptOf({ journal, state }: StoredSession, agent: Agent, system: string): Generator<string> {
  const mailAt = (seq: number) => mailEntry(journal.event<MailEvent["type"]>(seq));
  yield render(["system prompt", system]);
  if (agent.spec.fork) yield render([`forked from ${agent.parent?.path}, whose history comes first`]);
  for (const event of journal.eventsOf(agent.path, { until: state.seq })) yield* entriesOf(event, mailAt).map(render);
  for (const [title, text] of lettersOf(state, agent.path).map(({ seq }) => mailAt(seq))) {
    yield render([`unread ${title}`, text]);
  }
}

/** Text is indented, so none of it can pass for a title. */
function render([title, text]: Entry): string {
  return `\n[${title}]${text?.trim() ? `\n${indent(text)}` : ""}`;
}

function entriesOf(event: Event, mailAt: (seq: number) => Entry): Entry[] {
  switch (event.type) {
    case "delivered":
      // Mail that a call collected is in that call's result.
      return event.call ? [] : event.mail.map(mailAt);
    case "replied":
      return event.body.content.flatMap(partEntries);
    case "tool_finished":
      return [[`${event.tool} ${event.failed ? "failed" : "returned"}`, event.body.text]];
    case "request_ended":
      return event.error ? [["request failed", event.error]] : [];
    case "approval_decided":
      return [[`approval: ${event.verdict}`, event.reason]];
    case "epoch":
      return [event.body ? ["compacted to this summary", event.body] : [`goes on with ${event.persona?.model}`]];
    case "agent_result":
      return [[`ended: ${event.stop_reason}`, event.error]];
    default:
      return [];
  }
}

function partEntries(part: ReplyPart): Entry[] {
  if (part.type === "tool-call") return [[`calls ${part.toolName}`, JSON.stringify(part.input)]];
  if (part.type === "reasoning") return [["thinks", part.text]];
  return part.type === "text" ? [["says", part.text]] : [];
}

function mailEntry(mail: MailEvent): Entry {
  switch (mail.type) {
    case "mail":
      return [`${mail.kind} from ${mail.from}`, mail.body];
    case "agent_result":
      return [`result of ${mail.agent}: ${mail.stop_reason}`, [mail.error, mail.body.text].filter(Boolean).join("\n")];
    case "task_ended":
      return [`result of task ${mail.id}: ${mail.status}`, mail.body];
  }
}
