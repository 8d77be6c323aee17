/** One agent's whole history for a person to read, also the parts that compaction replaced. */

import type { MailEvent } from "../core/envelope.ts";
import { unreadOf } from "../core/state.ts";
import { indent } from "../core/text.ts";
import { badStatusOf, captionOf, originOf } from "../display/remarks.ts";
import { currentEntry, mailEntry } from "../display/transcript.ts";
import { type Agent, type Entry, readTranscript, type StoredSession } from "../index.ts";

type Section = [title: string, text?: string];

export function* transcriptOf({ journal, state }: StoredSession, agent: Agent, system: string): Generator<string> {
  yield render(["system prompt", system]);
  const origin = originOf(agent);
  if (origin) yield render([origin]);
  for (const entry of readTranscript(journal, agent.path, { until: state.seq }).entries) {
    yield* sectionsOf(currentEntry(entry, state)).map(render);
  }
  for (const { seq } of unreadOf(state, agent.path)) {
    const sections = sectionsOf(mailEntry(journal.event<MailEvent["type"]>(seq)));
    yield* sections.map(([title, text]) => render([`unread ${title}`, text]));
  }
}

/** Text is indented, so none of it can pass for a title. */
function render([title, text]: Section): string {
  return `\n[${title}]${text?.trim() ? `\n${indent(text)}` : ""}`;
}

function sectionsOf(entry: Entry): Section[] {
  switch (entry.kind) {
    case "prompt":
      return [["task from user", entry.text]];
    case "mail":
      return [[[`${entry.label} from ${entry.from}`, badStatusOf(entry)].filter(Boolean).join(": "), entry.text]];
    case "text":
      return [["says", entry.text]];
    case "reasoning":
      return [["thinks", entry.text]];
    case "call":
      return callSections(entry);
    case "failure":
    case "compaction":
      return [[captionOf(entry), entry.text]];
    case "reconfigured":
      return [[captionOf(entry)]];
    case "result":
      return [[`ended: ${entry.stop_reason}`, entry.error]];
  }
}

function callSections({ tool, input, approval, output, mail }: Entry<"call">): Section[] {
  const sections: Section[] = [[`calls ${tool}`, JSON.stringify(input)]];
  if (approval?.decision) sections.push([`approval: ${approval.decision.verdict}`, approval.decision.reason]);
  if (output) sections.push([`${tool} ${output.failed ? "failed" : "returned"}`, output.text]);
  return [...sections, ...mail.flatMap(sectionsOf)];
}
