import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { abortable } from "../../core/abort.ts";

/** First come, first served, for each key. */
export class Locks {
  readonly #last = new Map<string, Promise<unknown>>();

  async take(key: string, signal?: AbortSignal): Promise<Disposable> {
    const before = this.#last.get(key) ?? Promise.resolve();
    const { promise, resolve } = Promise.withResolvers<void>();
    const done = before.then(() => promise);
    this.#last.set(key, done);
    done.then(() => this.#last.get(key) === done && this.#last.delete(key));
    try {
      await (signal ? abortable(before, signal) : before);
    } catch (error) {
      resolve();
      throw error;
    }
    return { [Symbol.dispose]: resolve };
  }
}

const SQLITE_BUSY = 5;

/** Shuts out other processes. Node has no file lock but SQLite's, which ends with its holder even in a crash. */
export async function lock(file: string, signal?: AbortSignal): Promise<Disposable> {
  const { DatabaseSync } = await import("node:sqlite");
  mkdirSync(dirname(file), { recursive: true });
  for (;;) {
    signal?.throwIfAborted();
    const database = new DatabaseSync(file);
    try {
      database.exec("BEGIN EXCLUSIVE");
      return { [Symbol.dispose]: () => database.close() };
    } catch (error) {
      database.close();
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    }
    await setTimeout(50);
  }
}
