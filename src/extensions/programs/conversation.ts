/**
 * Keeps a program's own session in step with the agent's history. A reply proves that the program has all that came
 * before it. Each later message carries a mark, and is sent only if the program's session lacks that mark. So mail
 * arrives once, wherever a process was cut off.
 */
import { History } from "../../agent/history.ts";
import { partsOf } from "../../agent/messages.ts";
import type { Message } from "../../core/model.ts";
import type { Turn } from "../../core/runner.ts";

const GO_ON = "<notice>\nYou were cut off. Check the effect of your last calls, then go on.\n</notice>";

export class Conversation {
  readonly history: History;
  readonly #turn: Turn;
  /** The roles of the messages that come from Covey. */
  readonly #roles: Message["role"][];

  constructor(turn: Turn, { borrowsTools }: { borrowsTools: boolean }) {
    this.history = new History(turn.journal, turn.spill, turn.agent.path);
    this.#turn = turn;
    this.#roles = borrowsTools ? ["user", "tool"] : ["user"];
    turn.follow((event) => this.history.apply(event));
  }

  /** The program's session to reopen. Undefined before its first reply, when it may not have been saved. */
  get session(): string | undefined {
    const { lastReply, runnerSession } = this.#turn.agent;
    return lastReply === undefined ? undefined : runnerSession;
  }

  /** Whether the program has had the first message. Its `stored` session can be ahead of the journal. */
  hasBegunIn(stored: string): boolean {
    return this.session !== undefined || stored.includes(this.markOf(0));
  }

  /** Records the id of the program's session. Call it before that session's first reply. */
  recordSession(id: string): void {
    if (id !== this.#turn.agent.runnerSession) this.#turn.record({ type: "runner_session", id });
  }

  get isAnswered(): boolean {
    const last = this.history.messages.at(-1);
    return last?.role === "assistant" && last.content.every(({ type }) => type !== "tool-call");
  }

  /** The messages that the program's `stored` session lacks, as one text. */
  unsent(stored: string): string {
    const { messages } = this.history;
    const start = messages.findLastIndex(({ role }) => role === "assistant") + 1;
    const texts = messages.slice(start).flatMap((message, index) => {
      const mark = this.markOf(start + index);
      if (!this.#roles.includes(message.role) || stored.includes(mark)) return [];
      const heading = message.role === "tool" ? ["The results of your last calls:"] : [];
      return [...heading, ...partsOf(message).map(({ text }) => text), mark];
    });
    return texts.join("\n") || GO_ON;
  }

  /** The same, for a program that takes no system prompt and so gets it with its first message. */
  unsentWithSystem(system: string, stored: string): string {
    return this.hasBegunIn(stored) ? this.unsent(stored) : `${system}\n\n${this.unsent("")}`;
  }

  markOf(index: number): string {
    return `<!-- ${this.#turn.agent.spec.id}.${index} -->`;
  }
}
