import { abortable } from "./abort.ts";

/** First come, first served, for each key. */
export class Mutex {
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
