/** Turns what a program does into the events that Covey's own loop records. */
import { endingOf } from "../../agent/ask.ts";
import type { History } from "../../agent/history.ts";
import type { Charge } from "../../core/events.ts";
import type { Reply, ReplyPart } from "../../core/model.ts";
import type { Ending } from "../../core/result.ts";
import type { CallRef, Turn } from "../../core/runner.ts";
import { abridge, brief } from "../../core/text.ts";
import type { ToolOutput } from "../../core/tool.ts";
import type { Usage } from "../../core/usage.ts";
import { locate } from "../../workspace/files/paths.ts";
import type { Meter } from "./meter.ts";

/** The program keeps the whole. */
const LONGEST_RESULT = 32_000;

type Call = Omit<CallRef, "id">;

export class Recorder {
  readonly #turn: Turn;
  readonly #history: History;
  readonly #meter: Meter;
  /** The open calls of the program's own tools, by its ids, which may repeat in its next process. */
  readonly #open = new Map<string, CallRef>();
  #said = { reasoning: "", text: "" };

  constructor(turn: Turn, history: History, meter: Meter) {
    this.#turn = turn;
    this.#history = history;
    this.#meter = meter;
  }

  say(kind: "text" | "reasoning", text: string): void {
    this.#meter.isBilled = true;
    this.#said[kind] += text;
    this.#turn.stream(kind, text);
  }

  /** For text that has been streamed already. */
  note({ text, reasoning }: { text: string; reasoning: string }): void {
    this.#said = { reasoning: this.#said.reasoning + reasoning, text: this.#said.text + text };
  }

  /** Another message follows, so the text so far was no answer. */
  setAside(): void {
    const { reasoning, text } = this.#said;
    this.#said = { reasoning: [reasoning, text].filter(Boolean).join("\n\n"), text: "" };
  }

  /** One of the program's own tools starts. Hearing of it again changes nothing. */
  started(key: string, call: Call, subject: string): CallRef {
    const known = this.#open.get(key);
    if (known) return known;
    const ref = { ...call, id: this.#idFor(0) };
    this.#open.set(key, ref);
    this.#record([ref], this.#meter.deferred());
    this.#turn.record({ type: "tool_started", call: ref.id, tool: ref.tool, subject: brief(subject) });
    this.#meter.keepOpen();
    return ref;
  }

  finished(key: string, { text, failed }: ToolOutput, changed: string[] = []): void {
    const id = this.#open.get(key)?.id ?? "";
    const { root } = this.#turn.workspace;
    const files = failed ? [] : changed.map((path) => ({ path: locate(root, path).shown, version: "", changed: true }));
    this.#open.delete(key);
    this.#turn.finishCall(id, { text: abridge(text, LONGEST_RESULT), failed }, files.length > 0 ? files : undefined);
    this.#meter.review();
  }

  /** Shows something that Covey undid, as a failed call. What the program has said stays for its answer. */
  blocked(subject: string, text: string): void {
    const said = this.#said;
    this.#said = { reasoning: "", text: "" };
    this.started(subject, { tool: "sandbox", input: {} }, subject);
    this.finished(subject, { text, failed: true });
    this.#said = said;
  }

  /** Ends a request, with calls for Covey's tools or none. Returns how the turn ends if nothing follows. */
  async replied(finish: Reply["finish"], usage?: Usage, calls: Call[] = []): Promise<Ending> {
    const refs = calls.map((call, index) => ({ ...call, id: this.#idFor(index) }));
    const content = this.#record(refs, await this.#meter.charge(usage));
    return endingOf({ content, finish }, false);
  }

  /** Ends a request that added nothing to the history. */
  async ended(usage: Usage | undefined, error?: string): Promise<void> {
    this.#said = { reasoning: "", text: "" };
    this.#turn.record({ type: "request_ended", error, ...(usage && (await this.#meter.charge(usage))) });
  }

  #idFor(index: number): string {
    return `call_${this.#history.callIds.size + index + 1}`;
  }

  #record(calls: CallRef[], charge: Charge): ReplyPart[] {
    const content: ReplyPart[] = [
      ...(["reasoning", "text"] as const).flatMap((type) => (this.#said[type] ? { type, text: this.#said[type] } : [])),
      ...calls.map(({ id, tool, input }) => ({ type: "tool-call" as const, toolCallId: id, toolName: tool, input })),
    ];
    this.#said = { reasoning: "", text: "" };
    this.#meter.isBilled = true;
    const heads = calls.map(({ id, tool }) => ({ id, tool }));
    this.#turn.record({ type: "replied", ...charge, calls: heads, body: { content } });
    return content;
  }
}
