/** Names in the tree: finding an agent, and making room for a new one. */
import { posix } from "node:path";
import type { Settings } from "../config/settings.ts";
import { Refusal } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { cleanName, depthOf, ROOT } from "../core/paths.ts";
import type { Origin } from "../core/spawn.ts";
import type { Agent, State } from "../core/state.ts";
import { someOf } from "../core/text.ts";

/** A child's path and id, reserved while its spawn is prepared. It counts against the limits meanwhile. */
export interface Place extends Disposable {
  path: string;
  id: string;
}

export function findAgent(state: State, target: string, caller = ROOT): Agent {
  const name = String(target).trim();
  // Models often leave out the leading slash, or name a sibling as they would a child.
  const guesses = [name, `/${name}`, `../${name}`, cleanName(name) || name];
  const paths = name ? guesses.map((guess) => posix.resolve(caller, guess)) : [];
  const agent = state.agentsById.get(name) ?? paths.map((path) => state.agents.get(path)).find(Boolean);
  if (agent) return agent;
  throw new Refusal(
    `There is no agent ${JSON.stringify(name)}. The agents are: ${someOf([...state.agents.keys()], 40)}.`,
  );
}

export class Registry {
  readonly #state: State;
  readonly #limits: Settings;
  readonly #random: () => number;
  readonly #held = new Set<string>();
  readonly #lastSuffix = new Map<string, number>();

  constructor({ state, limits, random }: { state: State; limits: Settings; random: () => number }) {
    this.#state = state;
    this.#limits = limits;
    this.#random = random;
  }

  get root(): Agent {
    return findAgent(this.#state, ROOT);
  }

  find(target: string, caller?: string): Agent {
    return this.#state.agents.get(target) ?? findAgent(this.#state, target, caller);
  }

  /** Refuses to start `count` more agents for a model, past `--max-agents`. */
  checkRoomFor(count: number): void {
    const { maxAgents } = this.#limits;
    if (this.#state.run.agents + this.#held.size + count <= maxAgents) return;
    throw new Refusal(
      `This run may start ${maxAgents} agents (--max-agents). Give the work to one that exists with followup_task, or do it yourself.`,
    );
  }

  hold(origin: Origin, name: string, idLetter: string): Place {
    if (!origin.unlimited) this.#checkLimits(origin);
    const path = this.#freePath(`${origin.parent.path}/${cleanName(name) || "agent"}`);
    this.#held.add(path);
    return { path, id: newId(idLetter, this.#random), [Symbol.dispose]: () => this.#held.delete(path) };
  }

  #checkLimits({ parent, owner }: Origin): void {
    const { maxDepth, maxRunning, whenFull } = this.#limits;
    if (depthOf(parent.path) >= maxDepth) {
      throw new Refusal(
        `Agents can be nested ${maxDepth} deep (--max-depth), and you are at that depth. Do the work yourself.`,
      );
    }
    if (owner === parent.path) this.checkRoomFor(1);
    // The agents of a task always queue.
    if (whenFull === "queue" || this.#state.tasks.has(owner)) return;
    const working = this.#state.busy.size - (this.root.pending ? 1 : 0) + this.#held.size;
    if (working >= maxRunning) {
      throw new Refusal(
        `${working} agents are at work, which is the limit (--max-running). Wait for one with wait_agent first.`,
      );
    }
  }

  #freePath(base: string): string {
    let path = base;
    let suffix = this.#lastSuffix.get(base) ?? 1;
    while (this.#state.agents.has(path) || this.#held.has(path)) path = `${base}_${++suffix}`;
    if (path !== base) this.#lastSuffix.set(base, suffix);
    return path;
  }
}
