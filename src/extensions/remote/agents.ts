/** Tracks a session's remote agents from its events. The runner, and with it Temporal, is loaded on first use. */

import type { Event } from "../../core/events.ts";
import type { Ending } from "../../core/result.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import { refuseUnseenCalls } from "../../tree/intercept-calls.ts";
import type { Isolation } from "../worktrees/isolation.ts";
import type { RemoteDeps, RemoteRunner } from "./runner.ts";
import type { RemoteTurn } from "./state.ts";

export class RemoteAgents implements Runner {
  readonly #deps: RemoteDeps;
  readonly #isolation: Isolation;
  /** By agent, the first run of its open workflow. */
  readonly #runs = new Map<Agent, string>();
  /** The promise is dropped once the halt is over. */
  readonly #halts = new WeakMap<RemoteTurn, Promise<void> | undefined>();
  #runner?: Promise<RemoteRunner>;

  constructor(deps: RemoteDeps, isolation: Isolation) {
    this.#deps = deps;
    this.#isolation = isolation;
    const { state, feed, budget } = deps.tree;
    const holdLease = (agent?: Agent) => agent?.spec.remote && budget.setLease(agent, agent.pending?.remote?.lease);
    for (const agent of state.busy) {
      holdLease(agent);
      if (agent.pending?.remote) this.#runs.set(agent, agent.pending.remote.run);
    }
    feed.on("recorded", (event) => holdLease(state.agents.get(event.agent)));
    feed.on("event", (event) => this.#onEvent(event));
    isolation.beforeCollect.unshift(async (agent) => await (await this.#runner)?.filesIdle(agent));
  }

  async run(turn: Turn): Promise<Ending> {
    // The session may have been resumed with more extensions.
    refuseUnseenCalls(this.#deps.tree, "a remote agent");
    await turn.openWorkspace?.({ whole: true });
    return await (await this.#load()).run(turn);
  }

  /** Refuses if the server can't be used. */
  async checkServer(): Promise<void> {
    await (await this.#load()).checkServer();
  }

  /**
   * Stops the agent on its worker, and resolves once the journal has what it did there. Undefined if there is nothing
   * to wait for.
   */
  halt(agent: Agent): Promise<void> | undefined {
    const remote = agent.pending?.remote;
    if (remote && !this.#halts.has(remote)) {
      // A server that can't be reached doesn't hold up a stop.
      const onDone = () => void this.#halts.set(remote, undefined);
      const halting = this.#load().then((runner) => runner.halt(agent, remote));
      this.#halts.set(remote, halting.then(onDone, onDone));
    }
    return remote && this.#halts.get(remote);
  }

  async close(): Promise<void> {
    await (await this.#runner)?.close();
  }

  /** Closes a workflow when its turn ends, or when its agent is stopped while the session is suspended. */
  #onEvent(event: Event): void {
    const { tree } = this.#deps;
    const agent = tree.state.agents.get(event.agent);
    if (!agent?.spec.remote) return;
    if (event.type === "remote_started") this.#runs.set(agent, event.run);
    const run = this.#runs.get(agent);
    if (!run || (event.type !== "turn_ended" && event.type !== "agent_result")) return;
    this.#runs.delete(agent);
    const how = event.type === "turn_ended" ? "cancel" : "terminate";
    tree.track(this.#load().then((runner) => runner.end(agent, run, how)));
  }

  #load(): Promise<RemoteRunner> {
    this.#runner ??= import("./runner.ts").then(({ RemoteRunner }) => new RemoteRunner(this.#deps, this.#isolation));
    return this.#runner;
  }
}
