import type { Agent } from "../core/state.ts";

/**
 * How many agents are loaded beyond the slots, since some wait for a server to start or for a sibling fork. With many
 * more, each would wait long enough to reach V8's old generation, where its history would stay after it ends.
 */
const SPARE = 16;

/** Delays loading new agents until a slot is nearly free, since a loaded agent takes ten times the memory. */
export class AdmissionQueue {
  readonly #size: number;
  readonly #admitted = new Set<Agent>();
  readonly #queue = new Set<Agent>();

  constructor(slots: number) {
    this.#size = slots + SPARE;
  }

  /** Queues the agent if it has to wait. */
  admits(agent: Agent): boolean {
    if (agent.begun || !agent.parent || agent.location || this.#admitted.has(agent)) return true;
    const hasRoom = this.#admitted.size < this.#size;
    (hasRoom ? this.#admitted : this.#queue).add(agent);
    return hasRoom;
  }

  /** The agent has begun or ended. Returns the one that takes its place. */
  leave(agent: Agent): Agent | undefined {
    this.#queue.delete(agent);
    if (!this.#admitted.delete(agent)) return undefined;
    const [next] = this.#queue;
    if (next && this.#queue.delete(next)) this.#admitted.add(next);
    return next;
  }
}
