import type { DatabaseSync, StatementSync } from "node:sqlite";
import { Refusal } from "../core/errors.ts";
import type { Event, EventHeader, EventSource, EventType } from "../core/events.ts";
import { IS_AGENT_EVENT, withReadErrors } from "./format.ts";

type Row = [seq: number, agent: string, head: string, body?: string | null];

/** Rows are read a page at a time, so that no cursor stays open while a caller works. */
const PAGE = 256;
const END = Number.MAX_SAFE_INTEGER;

export class JournalReader implements EventSource, Disposable {
  protected readonly db: DatabaseSync;
  protected readonly file: string;
  readonly #statements = new Map<string, StatementSync>();

  constructor(db: DatabaseSync, file: string) {
    this.db = db;
    this.file = file;
  }

  event<Type extends EventType>(seq: number): Event<Type> {
    const [event] = this.#select("SELECT * FROM events WHERE seq = ?", [seq]);
    if (!event) throw new RangeError(`The journal has no event ${seq}.`);
    return event as Event<Type>;
  }

  eventsOf(agent: string, { from = 0, until = END } = {}): Generator<Event> {
    // SQLite uses a partial index only for a query that repeats its condition.
    const query = `SELECT * FROM events WHERE seq > ? AND seq <= ? AND agent = ? AND ${IS_AGENT_EVENT}`;
    return this.#pages(query, from, [until, agent]);
  }

  events({ from = 0, until = END } = {}): Generator<Event> {
    return this.#pages("SELECT * FROM events WHERE seq > ? AND seq <= ?", from, [until]);
  }

  headers({ from = 0 } = {}): Generator<EventHeader> {
    return this.#pages("SELECT seq, agent, head FROM events WHERE seq > ?", from, []);
  }

  [Symbol.dispose](): void {
    if (this.db.isOpen) this.db.close();
  }

  protected statement(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.db.prepare(sql);
      statement.setReturnArrays(true);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  *#pages(query: string, from: number, values: (string | number)[]): Generator<Event> {
    const sql = `${query} ORDER BY seq LIMIT ${PAGE}`;
    for (let after: number | undefined = from; after !== undefined; ) {
      const page = this.#select(sql, [after, ...values]);
      yield* page;
      after = page[PAGE - 1]?.seq;
    }
  }

  #select(sql: string, values: (string | number)[]): Event[] {
    if (!this.db.isOpen) throw new Refusal("The session is closed.");
    return withReadErrors(this.file, () => (this.statement(sql).all(...values) as unknown as Row[]).map(eventOf));
  }
}

function eventOf([seq, agent, head, body]: Row): Event {
  const event = JSON.parse(head);
  event.seq = seq;
  event.agent = agent;
  if (body) event.body = JSON.parse(body);
  return event;
}
