const ID = /^[\da-f]{40,64}$/;

/** Git's latest answers about objects. An id stands for its content, so they hold for good and in any repository. */
export class ObjectCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** A question about a ref is always asked. */
  async get(names: string[], compute: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(String(names)) ?? (await compute());
    this.set(names, value);
    return value;
  }

  set(names: string[], value: Value): void {
    if (!names.every((name) => ID.test(name))) return;
    this.#values.set(String(names), value);
    const [oldest] = this.#values.keys();
    if (oldest && this.#values.size > this.#capacity) this.#values.delete(oldest);
  }
}
