/** What has been said, for the agents that are read or at work. The rest stays in the journal. */

import type { Client } from "../client/client.ts";
import { type Agent, amended, type Delta, type Event, HOST, type MailEvent, unreadOf } from "../client/state.ts";
import { tokensOf } from "../display/figures.ts";
import { brief } from "../display/text.ts";
import { currentEntry, type Entry, mailEntry, readTranscript, Transcript } from "../display/transcript.ts";

const KEPT = 50;
const LONGEST_LINE = 200;

interface Thread {
  transcript: Transcript;
  /** In tokens, as of its last reply. */
  context: { used: number; window?: number };
}

/** How a result begins, the length of its answer if it has a whole one, and how long it took. */
interface ResultSummary {
  words: string;
  length: number;
  ms: number;
}

export class Reader {
  readonly #session: Client;
  readonly #threads = new Map<string, Thread>();
  readonly #results = new Map<number, ResultSummary>();

  constructor(session: Client) {
    this.#session = session;
  }

  hear(event: Event | Delta, shown: string): void {
    // Streamed text is never stored, so it is kept even for an agent that nobody reads yet.
    const thread = event.type === "delta" ? this.thread(event.agent) : this.#threads.get(event.agent);
    if (thread) apply(thread, event);
    if (event.type === "merged") this.#results.delete(this.#session.state.agents.get(event.child)?.lastResult ?? 0);
    if (event.type === "agent_result" && event.agent !== shown) this.release(event.agent);
  }

  thread(path: string): Thread {
    let thread = this.#threads.get(path);
    if (!thread) {
      const { journal, state } = this.#session;
      thread = { transcript: new Transcript(path, (seq) => this.#mailAt(seq), KEPT), context: { used: 0 } };
      for (const event of journal.eventsOf(path, { until: state.seq })) apply(thread, event);
      this.#threads.set(path, thread);
    }
    return thread;
  }

  /** Drops an idle agent's messages from memory. */
  release(path: string): void {
    if (!this.#session.state.agents.get(path)?.pending) this.#threads.delete(path);
  }

  /** The entry, updated for any later merge. */
  current(entry: Entry): Entry {
    return currentEntry(entry, this.#session.state);
  }

  /** The entries before this one, read from the journal. Empty at the start of the history. */
  pageBefore(path: string, { seq }: Entry): Entry[] {
    return readTranscript(this.#session.journal, path, { until: seq - 1, keep: KEPT }).entries;
  }

  /** What the user has sent, and the agent has yet to read. */
  unread(path: string): Entry[] {
    const unreadMail = unreadOf(this.#session.state, path).filter(({ from }) => from === HOST);
    return unreadMail.map(({ seq }) => mailEntry(this.#mailAt(seq)));
  }

  /** The last whole line that it has streamed, or the start of its last result. */
  lastWords({ path, pending, lastResult }: Agent): string {
    if (pending) {
      const lines = this.#threads.get(path)?.transcript.streaming.text.trim().split(/\n+/) ?? [];
      return brief(lines.at(-2) ?? lines[0] ?? "", LONGEST_LINE);
    }
    return lastResult === undefined ? "" : this.result(lastResult).words;
  }

  /** How its longest earlier answer begins. That is likely its report, which a follow-up's answer only adds to. */
  report({ earlierResults = [] }: Agent): string {
    const results = earlierResults.map((seq) => this.result(seq)).filter(({ length }) => length > 0);
    return results.sort((a, b) => b.length - a.length)[0]?.words ?? "";
  }

  result(seq: number): ResultSummary {
    let known = this.#results.get(seq);
    if (!known) {
      const { journal, state } = this.#session;
      const { error, body, duration_ms, partial } = amended(state, seq, journal.event<"agent_result">(seq));
      const words = brief(error ?? body.text.trim().split("\n", 1).join(""), LONGEST_LINE);
      known = { words, length: error || partial ? 0 : body.text.length, ms: duration_ms };
      this.#results.set(seq, known);
    }
    return known;
  }

  /** The last lines that a job has written so far. A progress bar's redraws count as lines. */
  tail(job: string, count: number): string[] {
    return this.#session
      .outputTail(job)
      .split(/[\r\n]/)
      .filter((line) => line.trim())
      .slice(-count);
  }

  #mailAt(seq: number): MailEvent {
    return this.#session.journal.event<MailEvent["type"]>(seq);
  }
}

function apply({ transcript, context }: Thread, event: Event | Delta): void {
  transcript.apply(event);
  if (event.type === "requested") context.window = event.window;
  if (event.type === "replied") context.used = tokensOf(event.usage);
  if (event.type === "epoch" && event.body !== undefined) context.used = 0;
}
