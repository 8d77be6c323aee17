/** A slot covers a request or a working tool and never a wait, so agents that wait can't fill the pool. */
import { onAbort } from "../core/abort.ts";
import type { Agent } from "../core/state.ts";

interface Claim {
  agent: Agent;
  grant(slot: Disposable): void;
}

export class Slots {
  readonly #size: number;
  /** An agent's side-by-side tools share its slot. */
  readonly #holders = new Map<Agent, number>();
  /** Agents that have begun go first, which keeps few histories in memory at once. */
  readonly #begun = new Set<Claim>();
  readonly #fresh = new Set<Claim>();
  #used = 0;
  #onDrained?: () => void;

  constructor(size: number) {
    this.#size = size;
  }

  async acquire(agent: Agent, signal: AbortSignal): Promise<Disposable> {
    if (this.#admits(agent)) return this.#take(agent);
    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    const queue = agent.begun ? this.#begun : this.#fresh;
    const claim = { agent, grant: resolve };
    queue.add(claim);
    using _abort = onAbort(signal, () => queue.delete(claim) && reject(signal.reason));
    return await promise;
  }

  /** Gives out no more slots, and calls back once none is held. */
  drain(onDrained: () => void): void {
    this.#onDrained ??= onDrained;
    this.#serve();
  }

  reopen(): void {
    this.#onDrained = undefined;
  }

  #admits(agent: Agent): boolean {
    return !this.#onDrained && (!agent.parent || this.#used < this.#size || this.#holders.has(agent));
  }

  #take(agent: Agent): Disposable {
    this.#hold(agent, 1);
    return {
      [Symbol.dispose]: () => {
        this.#hold(agent, -1);
        this.#serve();
      },
    };
  }

  #hold(agent: Agent, change: number): void {
    const before = this.#holders.get(agent) ?? 0;
    if (before + change === 0) this.#holders.delete(agent);
    else this.#holders.set(agent, before + change);
    if (agent.parent) this.#used += Math.sign(before + change) - Math.sign(before);
  }

  #serve(): void {
    if (this.#holders.size === 0) this.#onDrained?.();
    for (const queue of [this.#begun, this.#fresh]) {
      for (const claim of queue) {
        if (!this.#admits(claim.agent)) return;
        queue.delete(claim);
        claim.grant(this.#take(claim.agent));
      }
    }
  }
}
