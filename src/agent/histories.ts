import type { Turn } from "../core/runner.ts";
import type { Agent } from "../core/state.ts";
import { History } from "./history.ts";

/** Caches the two kinds of history that are slow to rebuild from the journal. It holds them only weakly. */
export class Histories {
  /** A summarised history is short, but rebuilding it reads all the agent's events. */
  readonly #summarised = new WeakMap<Agent, WeakRef<History>>();
  /** By parent: sibling forks all start from one history. */
  readonly #origins = new WeakMap<Agent, { until: number; history: WeakRef<History> }>();

  of(turn: Turn): History {
    const { agent, journal, spill } = turn;
    const kept = this.#summarised.get(agent)?.deref();
    kept?.catchUp(agent.path);
    const history = kept ?? new History(journal, spill, agent.path, undefined, this.#originOf(turn));
    if (history.summarised) this.#summarised.set(agent, new WeakRef(history));
    return history;
  }

  #originOf({ agent: { parent, spec }, journal, spill }: Turn): History | undefined {
    if (!parent || !spec.fork) return undefined;
    const { until } = spec.fork;
    const latest = this.#origins.get(parent);
    const history =
      (latest?.until === until && latest.history.deref()) || new History(journal, spill, parent.path, until);
    this.#origins.set(parent, { until, history: new WeakRef(history) });
    return history;
  }
}
