const ID = /^[\da-f]{40,64}$/;

/** Git's latest answers about objects. An id stands for its content, so they hold for good and in any repository. */
export class Answers<Answer> {
  readonly #kept = new Map<string, Answer>();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  /** A question about a ref is always asked. */
  async get(names: string[], ask: () => Promise<Answer>): Promise<Answer> {
    const answer = this.#kept.get(String(names)) ?? (await ask());
    this.set(names, answer);
    return answer;
  }

  set(names: string[], answer: Answer): void {
    if (!names.every((name) => ID.test(name))) return;
    this.#kept.set(String(names), answer);
    const [oldest] = this.#kept.keys();
    if (oldest && this.#kept.size > this.#most) this.#kept.delete(oldest);
  }
}
