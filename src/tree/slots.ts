/** A slot covers a request or a working tool and never a wait, so agents that wait can't fill the pool. */
import { onAbort } from "../core/abort.ts";
import type { Clock } from "../core/clock.ts";
import type { Agent } from "../core/state.ts";

/** An agent, or other work that counts like one. */
type Holder = Pick<Agent, "parent" | "begun">;

interface Claim {
  holder: Holder;
  grant(slot: Disposable): void;
}

export class Slots {
  readonly #size: number;
  readonly #clock: Clock;
  /** An agent's side-by-side tools share its slot. */
  readonly #holders = new Map<Holder, number>();
  /** Agents that have begun go first, which keeps few histories in memory at once. */
  readonly #begun = new Set<Claim>();
  readonly #fresh = new Set<Claim>();
  #used = 0;
  #isFreshDue = false;
  #onDrained?: () => void;
  #isStuck?: (holder: Holder) => boolean;

  constructor(size: number, clock: Clock) {
    this.#size = size;
    this.#clock = clock;
  }

  async acquire(holder: Holder, signal: AbortSignal): Promise<Disposable> {
    const queue = holder.begun || !holder.parent ? this.#begun : this.#fresh;
    if (this.#admits(holder) && (queue === this.#begun || queue.size === 0)) return this.#take(holder);
    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    const claim = { holder, grant: resolve };
    queue.add(claim);
    // While draining, this claim may have just left a holder stuck.
    if (this.#onDrained) this.#serve();
    using _abort = onAbort(signal, () => queue.delete(claim) && reject(signal.reason));
    return await promise;
  }

  /** Gives out no more slots, and calls back once every holder has finished or is stuck waiting for another slot. */
  drain(onDrained: () => void, isStuck: (holder: Holder) => boolean): void {
    this.#isStuck = isStuck;
    this.#onDrained ??= onDrained;
    this.#serve();
  }

  reopen(): void {
    this.#onDrained = undefined;
  }

  #admits(holder: Holder): boolean {
    return !this.#onDrained && (!holder.parent || this.#used < this.#size || this.#holders.has(holder));
  }

  #take(holder: Holder): Disposable {
    this.#hold(holder, 1);
    return {
      [Symbol.dispose]: () => {
        this.#hold(holder, -1);
        this.#serve();
      },
    };
  }

  #hold(holder: Holder, change: number): void {
    const before = this.#holders.get(holder) ?? 0;
    if (before + change === 0) this.#holders.delete(holder);
    else this.#holders.set(holder, before + change);
    if (holder.parent) this.#used += Math.sign(before + change) - Math.sign(before);
  }

  #serve(): void {
    // The last holder has yet to record its result.
    if (this.#onDrained && this.#holders.keys().every((holder) => this.#isStuck?.(holder)))
      this.#clock.soon(() => this.#onDrained?.());
    this.#grant(this.#begun);
    if (this.#fresh.size === 0 || this.#isFreshDue) return;
    // Whoever just gave a slot back gets to ask for its next one first.
    this.#isFreshDue = true;
    this.#clock.soon(() => {
      this.#isFreshDue = false;
      this.#grant(this.#fresh);
    });
  }

  #grant(queue: Set<Claim>): void {
    for (const claim of queue) {
      if (!this.#admits(claim.holder)) return;
      queue.delete(claim);
      claim.grant(this.#take(claim.holder));
    }
  }
}
