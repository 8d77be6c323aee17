/** One agent's whole history for a person to read, also the parts that compaction replaced. */
import type { MailEvent } from "../core/envelope.ts";
import { type Agent, lettersOf } from "../core/state.ts";
import { type Entry, mailEntry, readTranscript } from "../core/transcript.ts";
import type { StoredSession } from "../session/stored.ts";
import { indent } from "./format.ts";

type Section = [title: string, text?: string];

export function* transcriptOf({ journal, state }: StoredSession, agent: Agent, system: string): Generator<string> {
  yield render(["system prompt", system]);
  if (agent.spec.fork) yield render([`forked from ${agent.parent?.path}, whose history comes first`]);
  for (const entry of readTranscript(journal, agent.path, { until: state.seq }).entries) {
    yield* sectionsOf(entry).map(render);
  }
  for (const { seq } of lettersOf(state, agent.path)) {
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
      return entry.label === "result"
        ? [[`result of ${entry.from}: ${entry.status}`, entry.text]]
        : [[`${entry.label} from ${entry.from}`, entry.text]];
    case "text":
      return [["says", entry.text]];
    case "reasoning":
      return [["thinks", entry.text]];
    case "call":
      return callSections(entry);
    case "failure":
      return [["request failed", entry.text]];
    case "compaction":
      return [["compacted to this summary", entry.text]];
    case "persona":
      return [[`goes on with ${entry.model}`]];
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
