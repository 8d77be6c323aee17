import { onAbort } from "./abort.ts";

/** Lets a fixed number in at once, first come, first served. */
export class Semaphore {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  async take(signal?: AbortSignal): Promise<Disposable> {
    signal?.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else {
      const { promise, resolve, reject } = Promise.withResolvers<void>();
      this.#waiting.add(resolve);
      using _abort = signal && onAbort(signal, () => this.#waiting.delete(resolve) && reject(signal.reason));
      await promise;
    }
    return { [Symbol.dispose]: () => this.#release() };
  }

  #release(): void {
    const [next] = this.#waiting;
    if (!next) return void this.#free++;
    this.#waiting.delete(next);
    next();
  }
}
