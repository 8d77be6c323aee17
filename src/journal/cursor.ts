/** Following a journal: the one place that keeps a reader's position, so that it misses no event and gets none twice. */
import type { Delta, EventHeader } from "../core/events.ts";
import type { JournalReader } from "./reader.ts";

/** What a session's writer tells its readers, in the order in which it happened. Events are read from the journal. */
export type Notice = Delta | { type: "committed"; seq: number };

export interface Page<Item> {
  type: "events";
  events: Item[];
}

/** Reads the events after `from`, such as all of them, one agent's, or only their headers. */
type Query<Item> = (journal: JournalReader, range: { from: number; until?: number }) => Iterable<Item>;

export class Cursor<Item extends EventHeader> {
  /** The last event that it has read. */
  seq: number;
  readonly #query: Query<Item>;
  readonly #pageSize: number;

  constructor(from: number, query: Query<Item>, pageSize = 64) {
    this.seq = from;
    this.#query = query;
    this.#pageSize = pageSize;
  }

  /** The events that it hasn't read yet, up to `until` or the journal's end. */
  *catchUp(journal: JournalReader, until?: number): Generator<Page<Item>> {
    const events: Item[] = [];
    for (const event of this.#query(journal, { from: this.seq, until })) {
      this.seq = event.seq;
      if (events.push(event) === this.#pageSize) yield { type: "events", events: events.splice(0) };
    }
    if (events.length > 0) yield { type: "events", events };
  }

  /** Events as they are committed, with streamed text in its place between them. After the last notice, the rest. */
  async *follow(journal: JournalReader, notices: AsyncIterable<Notice>): AsyncGenerator<Page<Item> | Delta> {
    for await (const notice of notices) {
      if (notice.type === "delta") yield notice;
      else yield* this.catchUp(journal, notice.seq);
    }
    yield* this.catchUp(journal);
  }
}
