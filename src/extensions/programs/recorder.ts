/** Turns what a program does into the events that Covey's own loop records. */
import { endingOf, recordReply } from "../../agent/ask.ts";
import type { History } from "../../agent/history.ts";
import type { Spend } from "../../core/events.ts";
import type { Reply, ReplyPart } from "../../core/model.ts";
import type { Ending } from "../../core/result.ts";
import type { CallRef, Turn } from "../../core/runner.ts";
import { abridge, brief } from "../../core/text.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { noUsage, type Usage } from "../../core/usage.ts";
import { locate } from "../../workspace/files/locate.ts";
import type { Meter } from "./meter.ts";

/** Only the journal's copy is cut. The program keeps the whole result. */
const LONGEST_RESULT = 32_000;

export class Recorder {
  readonly #turn: Turn;
  readonly #history: History;
  readonly #meter: Meter;
  /** The open calls of the program's own tools, by its ids, which may repeat in its next process. */
  readonly #open = new Map<string, CallRef>();
  #streamed = { reasoning: "", text: "" };

  constructor(turn: Turn, history: History, meter: Meter) {
    this.#turn = turn;
    this.#history = history;
    this.#meter = meter;
  }

  stream(kind: "text" | "reasoning", text: string): void {
    this.#meter.isBilled = true;
    this.#streamed[kind] += text;
    this.#turn.stream(kind, text);
  }

  /** Turns the text so far into reasoning, since another message follows and it was not the answer. */
  demoteToReasoning(): void {
    const { reasoning, text } = this.#streamed;
    this.#streamed = { reasoning: [reasoning, text].filter(Boolean).join("\n\n"), text: "" };
  }

  /** Records the start of a call of the program's own tools. A repeat with the same key changes nothing. */
  started(key: string, { tool, input }: Omit<CallRef, "id">, subject: string): CallRef {
    const known = this.#open.get(key);
    if (known) return known;
    const content: ReplyPart[] = [{ type: "tool-call", toolCallId: "", toolName: tool, input }];
    // Its usage is reported with a later reply.
    const [call] = this.#record({ content, finish: "stop" }, { usage: noUsage(), tokens: 0 }).calls;
    const ref = { id: call?.id ?? "", tool, input };
    this.#open.set(key, ref);
    this.#turn.record({ type: "tool_started", call: ref.id, tool: ref.tool, subject: brief(subject) });
    this.#meter.estimateRequest();
    return ref;
  }

  finished(key: string, { text, failed }: ToolOutput, changed: string[] = []): void {
    const id = this.#open.get(key)?.id ?? "";
    const { workspace } = this.#turn;
    const files = failed
      ? []
      : changed.map((path) => ({ path: locate(workspace, path).shown, version: "", changed: true }));
    this.#open.delete(key);
    this.#turn.finishCall(id, { text: abridge(text, LONGEST_RESULT), failed }, files.length > 0 ? files : undefined);
    this.#meter.checkLimits();
  }

  /** Shows something that Covey undid, as a failed call. What the program has said stays for its answer. */
  blocked(subject: string, text: string): void {
    const said = this.#streamed;
    this.#streamed = { reasoning: "", text: "" };
    this.started(subject, { tool: "sandbox", input: {} }, subject);
    this.finished(subject, { text, failed: true });
    this.#streamed = said;
  }

  /** Ends a request. `content` follows what the program has said. Returns how the turn ends if nothing follows. */
  async replied({ content = [], ...rest }: Omit<Reply, "content"> & Partial<Reply>): Promise<Ending> {
    return endingOf(this.#record({ content, ...rest }, await this.#meter.charge(rest.usage)).reply, false);
  }

  /** Ends a request that added nothing to the history. */
  async ended(usage: Usage | undefined, error?: string): Promise<void> {
    this.#streamed = { reasoning: "", text: "" };
    this.#turn.record({ type: "request_ended", error, ...(usage && (await this.#meter.charge(usage))) });
  }

  #record({ content, ...rest }: Reply, charge: Spend) {
    const said = (["reasoning", "text"] as const).flatMap((type) =>
      this.#streamed[type] ? { type, text: this.#streamed[type] } : [],
    );
    this.#streamed = { reasoning: "", text: "" };
    this.#meter.isBilled = true;
    const reply = { ...rest, content: [...said, ...content] };
    return { reply, calls: recordReply(this.#turn, this.#history, reply, charge) };
  }
}
