/**
 * A host can live for days, and Covey sees none of its prompts. A call after a rest stands in for one, so each job gets
 * a whole budget, and a model that delegates without pause stays within one.
 */
import type { OutsideRoot } from "../../index.ts";

const REST_MS = 60_000;

export const WAY_ON =
  "Tell the user. Limits start afresh after a minute with no call and no agent at work (task_stop ends one). To keep the work, the user can restart covey mcp with --resume and a higher limit.";

export class Runs {
  readonly #root: OutsideRoot;
  #lastCall = Date.now();
  #renewal?: Promise<void>;

  constructor(root: OutsideRoot) {
    this.#root = root;
  }

  /** For the length of a call. Calls go on in the order in which they came. */
  async enter(): Promise<Disposable> {
    const root = this.#root;
    const hasRested = Date.now() - this.#lastCall >= REST_MS && !root.mail.isExpected;
    if (hasRested) this.#renewal = root.renew();
    const note = () => {
      this.#lastCall = Date.now();
    };
    note();
    await this.#renewal?.catch(() => {});
    return { [Symbol.dispose]: note };
  }
}
