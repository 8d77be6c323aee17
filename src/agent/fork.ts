import { abortable } from "../core/abort.ts";
import type { Clock } from "../core/clock.ts";
import type { Message } from "../core/model.ts";
import { partsOf } from "./messages.ts";

/** The same for all siblings, so that their requests differ only in the last message. */
export const FORK_PLACEHOLDER = "Handled by the agent that you were forked from.";

const LONGEST_HEAD_START = 5000;

/** The last turns without their tool calls, results and reasoning. The unfinished turn counts as one. */
export function digestOf(messages: readonly Message[], turns: number, summarised: boolean): string {
  const all: string[][] = [[]];
  for (const message of messages) {
    const parts = partsOf(message);
    if (parts.some(({ kind }) => kind !== "text")) continue;
    all.at(-1)?.push(`[${message.role}]\n${parts.map(({ text }) => text).join("")}`);
    if (message.role === "assistant") all.push([]);
  }
  const summary = summarised ? all[0]?.splice(0, 1) : undefined;
  const kept = all.filter((turn) => turn.length > 0).slice(-turns);
  const heading = "For context only, the latest conversation of the agent that started you:";
  return [heading, ...(summary ?? []), ...kept.flat(), "[end of context]"].join("\n\n");
}

/** A prefix is cached only once a response to it has begun, so one fork goes first and its siblings follow. */
export class HeadStarts {
  readonly #clock: Clock;
  readonly #leaders = new Map<number, Promise<void>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The first fork of a prefix gets a handle. Its siblings wait until that is disposed of, and get undefined. */
  async take(prefix: number, signal: AbortSignal): Promise<Disposable | undefined> {
    const leader = this.#leaders.get(prefix);
    if (leader) return void (await abortable(leader, signal));
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = this.#clock.after(LONGEST_HEAD_START, resolve);
    this.#leaders.set(prefix, promise);
    return {
      [Symbol.dispose]() {
        timer[Symbol.dispose]();
        resolve();
      },
    };
  }
}
