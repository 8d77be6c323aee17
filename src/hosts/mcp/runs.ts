/**
 * A host can live for days, and Covey sees none of its prompts. So a call after an idle minute starts a new run:
 * each job gets a whole budget, and a model that delegates without pause stays within one.
 */
import type { OutsideRoot } from "../../index.ts";

const IDLE_MS = 60_000;

export const LIMIT_ADVICE =
  "Tell the user. Limits start afresh after a minute with no call and no agent at work (task_stop ends one). To keep the work, the user can restart covey mcp with --resume and a higher limit.";

export class Runs {
  readonly #root: OutsideRoot;
  #lastCall = Date.now();
  #renewal?: Promise<void>;

  constructor(root: OutsideRoot) {
    this.#root = root;
  }

  /** Dispose of the result when the call ends. Calls go on in the order in which they came. */
  async enter(): Promise<Disposable> {
    const root = this.#root;
    const wasIdle = Date.now() - this.#lastCall >= IDLE_MS && !root.mail.isExpected;
    if (wasIdle) this.#renewal = root.renew();
    const note = () => {
      this.#lastCall = Date.now();
    };
    note();
    await this.#renewal?.catch(() => {});
    return { [Symbol.dispose]: note };
  }
}
