/** A worker's copy of one agent: the same folds as the session's, over the log and what the worker has added. */

import { History } from "../../agent/history.ts";
import type { Spill } from "../../core/envelope.ts";
import type { Event, EventSource, EventType, NewEvent } from "../../core/events.ts";
import { State } from "../../core/state.ts";
import { fold } from "../fold.ts";
import type { Batch, LogReader, SessionTerms, SessionUpdate } from "./log.ts";

export class Replica implements EventSource {
  readonly state = new State();
  /** The events of the messages that enter the history at the next request. */
  readonly unread = new Set<number>();
  /** Batches that were folded as they were recorded, and are yet to show in the log. */
  readonly unconfirmed = new Set<string>();
  path = "";
  /** The last event of the journal that the session has sent. */
  receivedUntil = 0;
  ended = false;
  terms?: SessionTerms;
  #history?: History;
  readonly #log: LogReader;
  readonly #own: Event[] = [];
  readonly #bySeq = new Map<number, Event>();
  #reading?: Promise<void>;

  constructor(log: LogReader) {
    this.#log = log;
  }

  historyWith(spill: Spill): History {
    this.#history ??= new History(this, spill, this.path);
    return this.#history;
  }

  get step(): number {
    return this.#log.step;
  }

  async readUntil(isEnough: () => unknown, signal: AbortSignal): Promise<void> {
    while (!isEnough()) {
      // Calls that wait side by side share one read.
      this.#reading ??= this.#read(signal).finally(() => {
        this.#reading = undefined;
      });
      await this.#reading;
    }
  }

  /** Uses a provisional number. That is safe, since none of a worker's events refers to another of them. */
  record(event: NewEvent): void {
    this.#add({ ...event, seq: -this.#own.length, time: 0, agent: this.path });
  }

  event<Type extends EventType>(seq: number): Event<Type> {
    const event = this.#bySeq.get(seq);
    if (!event) throw new RangeError(`The session sent no event ${seq}.`);
    return event as Event<Type>;
  }

  eventsOf(agent: string, { until = Number.POSITIVE_INFINITY } = {}): Event[] {
    if (agent === this.path) return this.#own;
    const cited = this.#bySeq.values().filter((event) => event.agent === agent && event.seq <= until);
    return [...cited].sort((a, b) => a.seq - b.seq);
  }

  async #read(signal: AbortSignal): Promise<void> {
    for (const entry of await this.#log.read(signal)) {
      if ("drafts" in entry) this.#applyBatch(entry);
      else if ("own" in entry) this.#applyUpdate(entry);
    }
  }

  #applyBatch({ id, drafts, ending }: Batch): void {
    if (ending) this.ended = true;
    if (!this.unconfirmed.delete(id)) for (const event of drafts) this.record(event);
  }

  /** A resumed session may send events again, so those already received are skipped. */
  #applyUpdate({ agent, until, terms, own, cited, letters }: SessionUpdate): void {
    [this.path, this.terms] = [agent, terms];
    for (const event of cited) this.#bySeq.set(event.seq, event);
    for (const { seq } of letters) if (seq > this.receivedUntil) this.unread.add(seq);
    for (const event of own) if (event.seq > this.receivedUntil) this.#add(event);
    this.receivedUntil = Math.max(this.receivedUntil, until);
  }

  #add(event: Event): void {
    this.#own.push(event);
    this.#bySeq.set(event.seq, event);
    fold(this.state, event);
    this.#history?.apply(event);
    if (event.type === "delivered") for (const seq of event.mail) this.unread.delete(seq);
  }
}
