const ID = /^[\da-f]{40,64}$/;

/**
 * Caches the latest results of git queries by object id. An id is a hash of content, so a result holds forever and in
 * any repository.
 */
export class ObjectCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Nothing is cached if one of the `names` is a ref, since refs move. */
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
