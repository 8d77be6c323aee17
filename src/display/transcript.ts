/** An agent's events as a person reads them: one fold for the command, the terminal UI and the dashboard. */

import type { MailEvent } from "../core/envelope.ts";
import type { Decision, Delta, Event, EventSource } from "../core/events.ts";
import type { ReplyPart } from "../core/model.ts";
import { type Address, HOST } from "../core/paths.ts";
import type { ResultFacts } from "../core/result.ts";
import type { State } from "../core/state.ts";
import { amended } from "../core/state.ts";

type Content =
  /** From the user. */
  | { kind: "prompt"; text: string }
  /** `label` is the kind of mail, or `result`. Results and reports have a `status`. */
  | { kind: "mail"; from: Address; label: string; status?: string; text: string }
  | { kind: "text"; text: string }
  | { kind: "reasoning"; text: string }
  | ({ kind: "call" } & TranscriptCall)
  /** A request that failed, and was tried again or may be. */
  | { kind: "failure"; text: string }
  | { kind: "compaction"; text: string }
  | { kind: "reconfigured"; role: string; model: string }
  /** The agent's own result. Its text is in the entries before it. */
  | ({ kind: "result" } & ResultFacts);

interface TranscriptCall {
  id: string;
  tool: string;
  input: unknown;
  /** Present once it has started. */
  subject?: string;
  approval?: { id: string; decision?: Decision };
  /** The mail that it collected, such as the results that `wait_agent` waited for. */
  mail: Entry[];
  output?: { text: string; failed: boolean; time: number };
}

/** One item of a transcript. It never changes: a call that moves on is replaced by a new entry with the same `key`. */
export type Entry<Kind = Content["kind"]> = Content & { kind: Kind; key: string; seq: number; time: number };

/** What one agent has read, said and called. Get one from `readTranscript`. */
export class Transcript {
  /** The agent's path. */
  readonly agent: string;
  /** Oldest first. */
  readonly entries: Entry[] = [];
  /** What has streamed of the reply in flight. */
  streaming = { text: "", reasoning: "" };
  /** @internal The last event that it has applied. */
  seq = 0;
  /** @internal How many older entries it has dropped. */
  dropped = 0;
  readonly #mailAt: (seq: number) => MailEvent;
  readonly #keep: number;

  /** @internal */
  constructor(agent: string, mailAt: (seq: number) => MailEvent, keep = Infinity) {
    this.agent = agent;
    this.#mailAt = mailAt;
    this.#keep = keep;
  }

  /** Takes any event of the session, and ignores other agents' and those that it has had. */
  apply(event: Event | Delta): void {
    if (event.agent !== this.agent) return;
    if (event.type === "delta") {
      this.streaming = { ...this.streaming, [event.kind]: this.streaming[event.kind] + event.text };
    } else if (event.seq > this.seq) {
      this.seq = event.seq;
      if (ENDS_STREAM.includes(event.type)) this.streaming = { text: "", reasoning: "" };
      this.#fold(event);
      if (this.entries.length > this.#keep) this.#trim();
    }
  }

  #fold(event: Event): void {
    const add = (content: Content, part = 0) => this.entries.push(stamped(content, event, part));
    switch (event.type) {
      case "delivered": {
        const mail = event.mail.map((seq) => mailEntry(this.#mailAt(seq)));
        if (event.call) this.#update(event.call, (call) => ({ mail: [...call.mail, ...mail] }));
        else for (const [part, entry] of mail.entries()) add(entry, part);
        break;
      }
      case "replied":
        for (const [part, content] of event.body.content.flatMap(contentOf).entries()) add(content, part);
        break;
      case "nudged":
        add({ kind: "mail", from: event.agent, label: "notice", text: event.body });
        break;
      case "intercepted":
        // People are shown what ran, which may not be what the model asked for.
        if (event.point === "beforeToolCall" && event.body) this.#update(event.call, () => ({ input: event.body }));
        break;
      case "tool_started":
        this.#update(event.call, () => ({ subject: event.subject }));
        break;
      case "approval_requested":
        this.#update(event.call, () => ({ approval: { id: event.id } }));
        break;
      case "approval_decided": {
        const { id, verdict, reason } = event;
        const call = this.entries.findLast((entry) => entry.kind === "call" && entry.approval?.id === id);
        if (call?.kind === "call") this.#update(call.id, () => ({ approval: { id, decision: { verdict, reason } } }));
        break;
      }
      case "tool_finished": {
        const { body, failed = false, time } = event;
        this.#update(event.call, () => ({ output: { text: body.text, failed, time } }));
        break;
      }
      case "request_ended":
        if (event.error) add({ kind: "failure", text: event.error });
        else if (event.body?.trim()) add({ kind: "text", text: event.body });
        break;
      case "epoch":
        if (event.body !== undefined) add({ kind: "compaction", text: event.body });
        else if (event.persona) add({ kind: "reconfigured", role: event.persona.role, model: event.persona.model });
        break;
      case "agent_result": {
        const { type: _type, agent: _agent, to: _to, body: _body, ...facts } = event;
        const last = this.entries.at(-1);
        // The result has the same error, which shouldn't show twice.
        if (last?.kind === "failure" && last.text === event.error) this.entries.pop();
        add({ kind: "result", ...facts });
        break;
      }
    }
  }

  #update(id: string, change: (call: TranscriptCall) => Partial<TranscriptCall>): void {
    const at = this.entries.findLastIndex((entry) => entry.kind === "call" && entry.id === id);
    const call = this.entries[at];
    if (call?.kind === "call") this.entries[at] = { ...call, ...change(call) };
  }

  /** The entries of one event stay together, so a page can end at an event. */
  #trim(): void {
    const oldest = this.entries.at(-this.#keep)?.seq;
    const count = this.entries.findIndex(({ seq }) => seq === oldest);
    this.dropped += this.entries.splice(0, count).length;
  }
}

const ENDS_STREAM = ["requested", "replied", "request_ended", "turn_ended"];

/** An agent's transcript: the last `keep` entries up to an event. The page before it ends at `entries[0].seq - 1`. */
export function readTranscript(
  journal: EventSource,
  agent: string,
  { until, keep }: { until?: number; keep?: number } = {},
): Transcript {
  const transcript = new Transcript(agent, (seq) => journal.event<MailEvent["type"]>(seq), keep);
  for (const event of journal.eventsOf(agent, { until })) transcript.apply(event);
  return transcript;
}

/** An agent's own result shows where its work is now. Mail stays as it was sent. */
export function currentEntry(entry: Entry, state: State): Entry {
  return entry.kind === "result" ? amended(state, entry.seq, entry) : entry;
}

/** Also for mail that is still unread; see `unreadOf`. */
export function mailEntry(mail: MailEvent): Entry<"prompt" | "mail"> {
  return stamped(mailContent(mail), mail, 0);
}

function mailContent(mail: MailEvent): Content & { kind: "prompt" | "mail" } {
  switch (mail.type) {
    case "mail":
      if (mail.from === HOST) return { kind: "prompt", text: mail.body };
      return { kind: "mail", from: mail.from, label: mail.kind, status: mail.status, text: mail.body };
    case "agent_result": {
      const text = [mail.error, mail.body.text].filter(Boolean).join("\n");
      return { kind: "mail", from: mail.agent, label: "result", status: mail.stop_reason, text };
    }
    case "task_ended":
      return {
        kind: "mail",
        from: mail.workflow ? `workflow ${mail.workflow}` : `task ${mail.id}`,
        label: "result",
        status: mail.status,
        text: mail.body,
      };
  }
}

function contentOf(part: ReplyPart): Content[] {
  if (part.type === "tool-call") {
    return [{ kind: "call", id: part.toolCallId, tool: part.toolName, input: part.input, mail: [] }];
  }
  const isSaid = (part.type === "text" || part.type === "reasoning") && part.text.trim() !== "";
  return isSaid ? [{ kind: part.type, text: part.text }] : [];
}

function stamped<T extends Content>(content: T, { seq, time }: Event, part: number) {
  return { ...content, key: `${seq}.${part}`, seq, time };
}
