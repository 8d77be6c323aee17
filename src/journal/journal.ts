/**
 * The writer. Everything appended in one tick, promise callbacks included, commits together or not at all, so a
 * change that takes several events needs no transaction of its own.
 */

import type { DatabaseSync } from "node:sqlite";
import type { Clock } from "../core/clock.ts";
import { JournalError, Refusal } from "../core/errors.ts";
import type { Event, NewEvent } from "../core/events.ts";
import { redact } from "../core/text.ts";
import { causeOf } from "./faults.ts";
import { JournalReader } from "./reader.ts";

interface Batch {
  events: Event[];
  commit: PromiseWithResolvers<void>;
}

export class Journal extends JournalReader {
  /** Called with events once they are committed. */
  onCommit: (events: Event[]) => void = () => {};
  /** After a failure nothing more is written, so the file ends at its last commit. */
  onFailure: (error: JournalError) => void = () => {};
  /** Values that must never be stored, such as provider keys. */
  secrets: string[] = [];
  readonly #clock: Clock;
  readonly #lock: Disposable;
  #batch?: Batch;
  #failure?: Error;

  constructor(db: DatabaseSync, file: string, lock: Disposable, clock: Clock) {
    super(db, file);
    this.#lock = lock;
    this.#clock = clock;
    // A commit survives a crash of the process at once. It survives a power cut after the next checkpoint, which comes
    // every 4 MB.
    db.exec("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000");
  }

  append(agent: string, newEvent: NewEvent): Event {
    if (this.#failure) throw this.#failure;
    const time = this.#clock.now();
    const head = JSON.stringify({ time, ...newEvent, body: undefined });
    const body = "body" in newEvent && newEvent.body !== undefined ? JSON.stringify(newEvent.body) : null;
    const hasSecret = this.secrets.some((each) => head.includes(each) || body?.includes(each));
    if (hasSecret) return this.append(agent, JSON.parse(this.redact(JSON.stringify(newEvent))));
    try {
      this.#batch ??= this.#begin();
      const insert = this.statement("INSERT INTO events (agent, head, body) VALUES (?, ?, ?)");
      const event = { seq: Number(insert.run(agent, head, body).lastInsertRowid), time, agent, ...newEvent };
      this.#batch.events.push(event);
      return event;
    } catch (error) {
      throw this.#fail(error);
    }
  }

  redact(text: string): string {
    return redact(text, this.secrets);
  }

  /** Resolves once all that was appended so far is on disk. */
  committed(): Promise<void> {
    return this.#failure ? Promise.reject(this.#failure) : (this.#batch?.commit.promise ?? Promise.resolve());
  }

  override [Symbol.dispose](): void {
    this.#commit();
    this.#failure ??= new Refusal("The session is closed.");
    super[Symbol.dispose]();
    this.#lock[Symbol.dispose]();
  }

  #begin(): Batch {
    this.statement("BEGIN").run();
    this.#clock.soon(() => this.#commit());
    const commit = Promise.withResolvers<void>();
    // Nobody may be waiting; `onFailure` reports it.
    commit.promise.catch(() => {});
    return { events: [], commit };
  }

  #commit(): void {
    const batch = this.#batch;
    if (!batch) return;
    try {
      this.statement("COMMIT").run();
    } catch (error) {
      this.#fail(error);
      return;
    }
    this.#batch = undefined;
    batch.commit.resolve();
    this.onCommit(batch.events);
  }

  #fail(cause: unknown): JournalError {
    const message = `Can't write to ${this.file}: ${causeOf(cause, this.file)}. The session is whole up to its last step.`;
    const failure = new JournalError(message, { cause });
    this.#failure = failure;
    if (this.db.isTransaction) this.db.exec("ROLLBACK");
    this.#batch?.commit.reject(failure);
    this.#batch = undefined;
    this.onFailure(failure);
    return failure;
  }
}
