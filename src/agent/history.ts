/** An agent's messages, as a fold over its events. The same events always give the same messages. */
import { type MailEvent, renderMail, renderNotice, type Spill } from "../core/envelope.ts";
import type { Event, EventSource } from "../core/events.ts";
import type { Message, ReplyPart } from "../core/model.ts";
import { parentOf } from "../core/paths.ts";
import type { ToolOutput } from "../core/tool.ts";
import { estimateTokens } from "../core/usage.ts";
import { asWritten } from "../models/think-tags.ts";
import { digestOf, FORK_PLACEHOLDER } from "./fork.ts";
import { toolResult, userMessage } from "./messages.ts";

const TOKENS_AN_IMAGE = 1600;
/** What a provider's framing adds to a message or a result. */
const FRAMING_TOKENS = 12;

export interface Call {
  id: string;
  tool: string;
  input: unknown;
  /** Why its arguments could not be read. */
  malformed?: string;
  /** Results that it collected from the mailbox. */
  mail: string[];
  output?: ToolOutput;
}

export class History {
  messages: Message[] = [];
  /** The calls of the last reply, until all have a result. */
  calls: Call[] = [];
  readonly callIds = new Set<string>();
  /** By path, the version of each file that the agent last saw. The most recent comes last. */
  readonly files = new Map<string, string>();
  /** The latest mail that gave it a job. */
  task = "";
  /** The notice that came with its spawn. */
  briefing = "";
  /** The first message is a summary. */
  summarised = false;
  /** It has replied since it began or was summarised, so that a summary could make it shorter. */
  reducible = false;
  compactionAsked?: { idle: boolean };
  /** The latest steps in a row whose calls all failed alike, with no news for the agent in between. */
  failing?: { calls: string; count: number; nudged?: boolean };
  /** For a fork, the messages of its parent's last request. */
  shared?: number;
  /** The provider's count for the last request and reply, and an estimate of all that came after. */
  #counted?: number;
  #estimated = 0;
  readonly #journal: EventSource;
  readonly #spill: Spill;
  #origin?: History;
  /** The latest notice of the date and the folder, which is repeated after a summary. */
  #environment?: string;
  #seq = 0;
  #spawned = 0;

  /** A fork may be given its `origin`: its parent's history at the point of the fork, which it leaves as it is. */
  constructor(journal: EventSource, spill: Spill, agent: string, until?: number, origin?: History) {
    this.#journal = journal;
    this.#spill = spill;
    this.#origin = origin;
    this.catchUp(agent, until);
  }

  catchUp(agent: string, until?: number): void {
    for (const event of this.#journal.eventsOf(agent, { from: this.#seq, until })) this.apply(event);
  }

  get hasAnswered(): boolean {
    return this.messages.at(-1)?.role === "assistant";
  }

  /** The last thing that the model said had tool calls. */
  get hasJustCalled(): boolean {
    return this.messages.findLast(({ role }) => role !== "user")?.role === "tool";
  }

  /** The size of the next request. */
  tokens(promptTokens: number): number {
    return (this.#counted ?? promptTokens) + this.#estimated;
  }

  apply(event: Event): void {
    this.#seq = event.seq;
    switch (event.type) {
      case "spawned":
        if (event.spec.fork) this.#inherit(parentOf(event.agent) ?? "", event.spec.fork);
        this.#spawned = event.seq;
        break;
      case "mail":
        if (event.kind === "notice" && event.seq === this.#spawned + 1) this.briefing = event.body;
        break;
      case "epoch":
        if (event.body === undefined) this.#dropReasoning();
        else this.#restart(event.body);
        this.shared = undefined;
        break;
      case "compaction_asked":
        this.compactionAsked = event;
        break;
      case "requested":
        // There was nothing to summarise.
        if (!this.reducible) this.compactionAsked = undefined;
        break;
      case "turn_ended":
      case "agent_result":
        if (this.compactionAsked?.idle) this.compactionAsked = undefined;
        this.failing = undefined;
        break;
      case "nudged":
        this.#addText(renderNotice(event.about, event.body));
        if (event.about === "repeat" && this.failing) this.failing.nudged = true;
        break;
      case "delivered":
        if (event.mail.length > 0) this.failing = undefined;
        this.#receive(event);
        break;
      case "replied":
        this.#addReply(event);
        break;
      case "tool_finished":
        for (const { path, version, changed } of event.files ?? []) {
          if (changed) this.failing = undefined;
          this.files.delete(path);
          this.files.set(path, version);
        }
        this.#addResult(event.call, { ...event.body, failed: event.failed });
        break;
    }
  }

  #receive({ mail, call, environment }: Event<"delivered">): void {
    const messages = mail.map((seq): MailEvent => this.#journal.event<MailEvent["type"]>(seq));
    const text = renderMail(messages, this.#spill);
    const task = messages.findLast((each) => each.type === "mail" && each.kind === "task");
    if (task) this.task = messages.length === 1 ? text : renderMail([task], this.#spill);
    if (environment) this.#environment = renderNotice("environment", environment);
    if (call === undefined) this.#addText(environment && this.#environment, text);
    else this.calls.find(({ id }) => id === call)?.mail.push(text);
  }

  #addText(...parts: (string | undefined)[]): void {
    const text = parts.filter(Boolean).join("\n\n");
    this.messages.push(userMessage(text));
    this.#estimated += estimateTokens(text) + FRAMING_TOKENS;
  }

  #addReply({ body: { content, malformed }, usage }: Event<"replied">): void {
    // Providers reject an assistant message that says nothing.
    if (content.some(hasContent)) this.messages.push({ role: "assistant", content: content.map(asWritten) });
    this.calls = content.flatMap((part, index) =>
      part.type === "tool-call"
        ? [{ id: part.toolCallId, tool: part.toolName, input: part.input, malformed: malformed?.[index], mail: [] }]
        : [],
    );
    for (const { id } of this.calls) this.callIds.add(id);
    this.reducible = true;
    this.#counted = usage.input_tokens + usage.output_tokens;
    this.#estimated = 0;
  }

  /** Results enter together and in call order, whichever finished first. */
  #addResult(id: string, output: ToolOutput): void {
    const call = this.calls.find((each) => each.id === id);
    if (call) call.output = output;
    if (call && this.calls.every((each) => each.output)) this.#addResults(this.calls);
  }

  #addResults(calls: Call[]): void {
    const content = calls.map(({ id, tool, mail, output }) => {
      const text = [output?.text, ...mail].filter(Boolean).join("\n\n") || "(no output)";
      this.#estimated += estimateTokens(text) + FRAMING_TOKENS + (output?.images?.length ?? 0) * TOKENS_AN_IMAGE;
      return toolResult(id, tool, { ...output, text });
    });
    this.messages.push({ role: "tool", content });
    this.calls = [];
    this.#countFailures(calls);
  }

  #countFailures(step: Call[]): void {
    const allFailed = step.every(({ output }) => output?.failed);
    const calls = allFailed && JSON.stringify(step.map(({ tool, input, output }) => [tool, input, output?.text]));
    if (this.failing?.calls === calls) this.failing.count++;
    else this.failing = calls ? { calls, count: 1 } : undefined;
  }

  #inherit(parentPath: string, { until, turns }: { until: number; turns: "all" | number }): void {
    const parent = this.#origin ?? new History(this.#journal, this.#spill, parentPath, until);
    this.#origin = undefined;
    if (turns !== "all") {
      this.#addText(digestOf(parent.messages, turns, parent.summarised));
      return;
    }
    this.shared = parent.messages.length - (parent.calls.length > 0 ? 1 : 0);
    for (const id of parent.callIds) this.callIds.add(id);
    for (const [path, version] of parent.files) this.files.set(path, version);
    // A provider tells histories apart by their message objects.
    this.messages = parent.messages.map((message) => ({ ...message }));
    this.summarised = parent.summarised;
    this.reducible = parent.reducible;
    this.#counted = parent.#counted;
    this.#estimated = parent.#estimated;
    const output = { text: FORK_PLACEHOLDER };
    if (parent.calls.length > 0) this.#addResults(parent.calls.map((call) => ({ ...call, output })));
  }

  /** Reasoning and signatures are bound to the model and prompt that made them. */
  #dropReasoning(): void {
    this.messages = this.messages.map((message) => {
      if (message.role !== "assistant") return message;
      const content = message.content.filter(hasContent).map(({ providerOptions: _, ...part }) => part as ReplyPart);
      return { role: "assistant", content };
    });
  }

  #restart(summary: string): void {
    this.messages = [];
    this.summarised = true;
    this.compactionAsked = undefined;
    this.reducible = false;
    this.#counted = undefined;
    this.#estimated = 0;
    this.#addText(this.#environment, summary);
  }
}

function hasContent(part: ReplyPart): boolean {
  return part.type === "tool-call" || (part.type === "text" && part.text.trim() !== "");
}
