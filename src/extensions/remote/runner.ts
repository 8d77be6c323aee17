/** Runs an agent's turns on workers, each as one Temporal workflow. */

import { relative } from "node:path";
import { abortable, onAbort } from "../../core/abort.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { NewEvent } from "../../core/events.ts";
import { Mutex } from "../../core/mutex.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import { ratesOf } from "../../tree/budget.ts";
import type { Uses } from "../../tree/kernel.ts";
import { Git } from "../../workspace/git/git.ts";
import type { Isolation } from "../worktrees/isolation.ts";
import { Link } from "./link.ts";
import { eventsOf, LogReader, lastSaved, type SessionTerms } from "./log.ts";
import { deleteRefs, GitRemoteFault, gitRemoteOf, Mirror } from "./mirror.ts";
import { Needs } from "./needs.ts";
import type { RemoteTurn } from "./state.ts";
import { TemporalServer } from "./temporal-server.ts";

const CHECK_MS = 5000;
/** How long the server or the last worker may be gone before the session is suspended. */
const OUTAGE_MS = 30_000;
/** How long a halt waits for the server. */
const HALT_MS = 5000;

export type RemoteDeps = Uses<"tree" | "setup" | "loop">;

export class RemoteRunner {
  readonly #deps: RemoteDeps;
  readonly #isolation: Isolation;
  readonly #attached = new Set<Agent>();
  /** A link stays here after its turn, until it has finished writing files. */
  readonly #links = new Map<Agent, Link>();
  /** All of an agent's turns have one workflow id, so each waits until the one before has detached. */
  readonly #mutex = new Mutex();
  readonly #halted = new WeakSet<RemoteTurn>();
  readonly #server: TemporalServer;
  readonly #gitRemote: string;
  #healthCheck?: NodeJS.Timeout;

  constructor(deps: RemoteDeps, isolation: Isolation) {
    this.#deps = deps;
    this.#isolation = isolation;
    this.#server = new TemporalServer(deps.setup);
    this.#gitRemote = gitRemoteOf(deps.setup) ?? "";
  }

  async run(turn: Turn): Promise<Ending> {
    const { agent, pending, signal } = turn;
    const { tree } = this.#deps;
    const workflowId = workflowOf(agent);
    const lock = await this.#mutex.take(workflowId, signal);
    let link: Link | undefined;
    try {
      const client = await this.#server.client();
      await this.#setRates(agent);
      const needs = new Needs(this.#deps, turn);
      if (pending.remote) {
        await this.checkServer();
        turn.record({ type: "remote_leased", tokens: 0, usd: 0, recall: true });
      } else {
        const starting = this.#server.start(workflowId, signal);
        tree.track(starting);
        turn.record({ type: "remote_started", run: await starting });
        needs.extendLease();
      }
      const remote = pending.remote as RemoteTurn;
      const mirror = await this.#mirrorOf(agent, remote);
      signal.throwIfAborted();
      if (this.#halted.has(remote)) throw new Error("It was halted before it was attached.");
      link = new Link({ tree, turn, remote, client, workflowId, needs, mirror, terms: () => this.#termsOf(agent) });
      this.#attach(agent, link);
      return await link.run();
    } catch (error) {
      // If a worker has begun, a fault that the user can fix suspends the session, so that the work isn't lost.
      const isAtWork = error instanceof GitRemoteFault ? pending.remote?.saved.session : pending.remote;
      if (pending.remote && this.#halted.has(pending.remote)) {
        // With no link, the halt reads the log itself.
        if (!link) lock[Symbol.dispose]();
      } else if (!signal.aborted && error instanceof Refusal && isAtWork) {
        turn.pause({ reason: "remote", message: error.message });
      } else throw error;
      // The halt or the suspension ends the turn.
      return await abortable(new Promise<never>(() => {}), signal);
    } finally {
      onAbort(signal, () => tree.track(this.#detach(agent, link).finally(() => lock[Symbol.dispose]())));
    }
  }

  /** Throws if the server can't be used. No worker is needed to collect results or to stop an agent. */
  async checkServer(): Promise<void> {
    await this.#server.problem();
  }

  /** Terminates the workflow, which needs no worker, and then copies the rest of its log into the journal. */
  async halt(agent: Agent, remote: RemoteTurn): Promise<void> {
    this.#halted.add(remote);
    const timeout = AbortSignal.timeout(HALT_MS);
    const listening = this.#links.get(agent)?.drain();
    await abortable(this.#server.end(workflowOf(agent), remote.run, "terminate"), timeout);
    if (listening) return void (await abortable(listening, timeout));
    using _lock = await this.#mutex.take(workflowOf(agent), timeout);
    await this.#recordRest(agent, remote);
  }

  /** Ends the workflow of a turn that is over, and clears its files out of the git remote. */
  async end(agent: Agent, run: string, how: "cancel" | "terminate"): Promise<void> {
    await this.#server.end(workflowOf(agent), run, how).catch(() => {});
    const { worktree } = agent.spec;
    if (worktree?.kind !== "git") return;
    await deleteRefs(Git.from(this.#deps.setup.env).at(worktree.repository), this.#gitRemote, run);
  }

  async filesIdle(agent: Agent): Promise<void> {
    await this.#links.get(agent)?.filesIdle();
  }

  async close(): Promise<void> {
    clearInterval(this.#healthCheck);
    await this.#server.close();
  }

  /** Records what workers did while no link was listening, as during a suspension. */
  async #recordRest(agent: Agent, remote: RemoteTurn): Promise<void> {
    const { tree } = this.#deps;
    const log = new LogReader(await this.#server.client(), workflowOf(agent), remote.run);
    const events: NewEvent[] = [];
    for (let read = 0; !log.isOver; ) {
      for (const entry of await log.read(AbortSignal.timeout(HALT_MS))) {
        if ("drafts" in entry && ++read > remote.batches) events.push(...eventsOf(entry));
      }
    }
    const commit = lastSaved(events);
    if (commit) await (await this.#mirrorOf(agent, remote))?.pull(commit);
    tree.signal.throwIfAborted();
    for (const event of events) tree.record(agent.path, event);
  }

  /** An agent with files has a worktree here, like any other, so its work takes the usual way through the merge queue. */
  async #mirrorOf(agent: Agent, { run, saved }: RemoteTurn): Promise<Mirror | undefined> {
    const { tree } = this.#deps;
    const { worktree } = agent.spec;
    if (worktree?.kind !== "git") return undefined;
    await tree.openWorkspace(agent, tree.signal, { whole: true });
    const checkout = (await this.#isolation.worktrees()).checkoutOf(worktree);
    return new Mirror(checkout, this.#gitRemote, run, saved.last);
  }

  #termsOf(agent: Agent): SessionTerms {
    const { tree, setup } = this.#deps;
    const { allow, ask, deny, maxSteps, cachedWeight, budgetUsd } = setup.settings;
    const { worktree } = agent.spec;
    return {
      allow,
      ask,
      deny,
      sandboxDeny: setup.sandboxDeny,
      maxSteps,
      cachedWeight,
      priced: budgetUsd !== undefined,
      mode: tree.modeOf(agent),
      granted: tree.state.granted,
      folder: worktree && relative(worktree.folder, worktree.workspace.root),
    };
  }

  /** Sets the turn's rates, so that a request that is cut off can be charged as an estimate. */
  async #setRates(agent: Agent): Promise<void> {
    const { tree, setup } = this.#deps;
    const turn = tree.turns.get(agent);
    if (turn && tree.limits.budgetUsd !== undefined)
      turn.rates = await ratesOf(setup.models.get(agent.spec.model), 1000, 1000);
  }

  #attach(agent: Agent, link: Link): void {
    const { tree } = this.#deps;
    this.#links.set(agent, link);
    this.#attached.add(agent);
    let lastHealthy = Date.now();
    this.#healthCheck ??= setInterval(async () => {
      const [first] = this.#attached;
      const message = first && (await this.#server.problem().catch(messageOf));
      if (!message) lastHealthy = Date.now();
      else if (Date.now() - lastHealthy > OUTAGE_MS) tree.turns.get(first)?.pause({ reason: "remote", message });
    }, CHECK_MS).unref();
  }

  /** A session that a signal suspends leases out all that is left of the budget, so that workers can go on. */
  async #detach(agent: Agent, link?: Link): Promise<void> {
    const { tree } = this.#deps;
    const shares = this.#attached.size;
    this.#attached.delete(agent);
    try {
      if (link && agent.pending?.remote && tree.state.suspended?.reason === "signal") {
        tree.record(agent.path, { type: "remote_leased", ...tree.budget.spareFor(agent, shares), recall: false });
        await link.flush();
      }
    } finally {
      await link?.filesIdle();
      this.#links.delete(agent);
    }
  }
}

function workflowOf({ spec }: Agent): string {
  return spec.remote?.workflow ?? spec.id;
}
