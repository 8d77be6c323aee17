/** Runs an agent's turns on workers, each as one Temporal workflow. */
import type { Client } from "@temporalio/client";
import { abortable, onAbort, sleep } from "../../core/abort.ts";
import { systemClock } from "../../core/clock.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Model } from "../../core/model.ts";
import type { RemoteTurn } from "../../core/remote.ts";
import type { Ending } from "../../core/result.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { Environment } from "../../core/shell.ts";
import type { Agent } from "../../core/state.ts";
import { ratesOf } from "../../tree/budget.ts";
import type { Tree } from "../../tree/tree.ts";
import { Git } from "../../workspace/git/git.ts";
import { locate } from "../../workspace/git/parent.ts";
import { Turns } from "../../workspace/git/turns.ts";
import type { Loop } from "../loop.ts";
import { connect, hasWorker, promptly, type Target, targetOf } from "./connection.ts";
import { Link } from "./link.ts";
import type { Terms } from "./log.ts";
import { forget, GitRemoteFault, Mirror } from "./mirror.ts";
import { Needs } from "./needs.ts";

const CHECK_MS = 5000;
/** How long a turn that has begun outlasts a lost server, or the last worker. */
const OUTAGE_MS = 30_000;
/** For a worker that was started together with the run. */
const WORKER_START_MS = 5000;

export interface RemoteParts {
  tree: Tree;
  loop: Loop;
  address: string;
  env: Environment;
  modelOf(id: string): Model;
  termsOf(agent: Agent): Terms;
  /** The git remote, the folder of the session's worktrees, and git's environment. */
  files: { url: string; worktrees: string; env: Environment };
}

export class RemoteRunner implements Runner {
  readonly #parts: RemoteParts;
  readonly #attached = new Set<Agent>();
  /** A link outlasts its turn until it has let go of the files. */
  readonly #links = new Map<Agent, Link>();
  /** All of an agent's turns have one workflow id, so each waits until the last has let go. */
  readonly #turns = new Turns();
  #server?: Promise<[Client, Target]>;
  #checked?: { time: number; problem: Promise<string | undefined> };
  #watch?: NodeJS.Timeout;

  constructor(parts: RemoteParts) {
    this.#parts = parts;
  }

  async run(turn: Turn): Promise<Ending> {
    const { agent, debt, signal } = turn;
    const { tree, termsOf } = this.#parts;
    const workflowId = workflowOf(agent);
    const mine = await this.#turns.take(workflowId, signal);
    let link: Link | undefined;
    try {
      const [client] = await this.#connect();
      await this.#price(agent);
      const needs = new Needs(this.#parts, turn);
      if (debt.remote) {
        // Collecting needs a server, and no worker.
        await this.#problem();
        turn.record({ type: "remote_leased", tokens: 0, usd: 0, recall: true });
      } else {
        const starting = this.#start(workflowId, signal);
        tree.chore(starting);
        turn.record({ type: "remote_started", run: await starting });
        needs.lend();
      }
      const remote = debt.remote as RemoteTurn;
      const mirror = await this.#mirrorOf(agent, remote);
      signal.throwIfAborted();
      link = new Link({ tree, turn, remote, client, workflowId, needs, mirror, terms: () => termsOf(agent) });
      this.#attach(agent, link);
      return await link.run();
    } catch (error) {
      // Work on a worker is never given up for a fault that the user can mend.
      const isAtWork = error instanceof GitRemoteFault ? debt.remote?.saved.session : debt.remote;
      if (signal.aborted || !(error instanceof Refusal) || !isAtWork) throw error;
      turn.pause({ reason: "remote", message: error.message });
      return await abortable(new Promise<never>(() => {}), signal);
    } finally {
      onAbort(signal, () => tree.chore(this.#detach(agent, link).finally(() => mine[Symbol.dispose]())));
    }
  }

  /** Ends the workflow of a turn that is over, and clears its files out of the git remote. */
  async end(agent: Agent, firstExecutionRunId: string, { wasCut }: { wasCut: boolean }): Promise<void> {
    const [client] = await this.#connect();
    const handle = client.workflow.getHandle(workflowOf(agent), undefined, { firstExecutionRunId });
    // Only a worker can act on a cancellation, but that lets the workflow show as completed.
    const close = (): Promise<unknown> => (wasCut ? handle.terminate("It was stopped.") : handle.cancel());
    // An interrupt, or the agent's next turn, may have ended it already.
    await promptly(client, close).catch(() => {});
    const { worktree } = agent.spec;
    const { url, env } = this.#parts.files;
    if (worktree?.kind === "git") await forget(Git.from(env).at(worktree.repository), url, firstExecutionRunId);
  }

  async rest(agent: Agent): Promise<void> {
    await this.#links.get(agent)?.rest();
  }

  async close(): Promise<void> {
    clearInterval(this.#watch);
    await this.#server?.then(([client]) => client.connection.close()).catch(() => {});
  }

  /** An agent with files has a worktree here, like any other, so its work takes the usual way through the merge queue. */
  async #mirrorOf({ spec }: Agent, { run, saved }: RemoteTurn): Promise<Mirror | undefined> {
    const { url, worktrees, env } = this.#parts.files;
    return (
      spec.worktree && new Mirror(await locate(Git.from(env), worktrees, spec.worktree.folder), url, run, saved.last)
    );
  }

  /** A request that is cut off is charged here as an estimate, which needs a price. */
  async #price(agent: Agent): Promise<void> {
    const { tree, modelOf } = this.#parts;
    const turn = tree.turns.get(agent);
    if (turn && tree.limits.budgetUsd !== undefined) turn.rates = await ratesOf(modelOf(agent.spec.model), 1000, 1000);
  }

  #connect(): Promise<[Client, Target]> {
    const { address, env } = this.#parts;
    this.#server ??= targetOf(address, env).then(async (target) => [await connect(target), target]);
    return this.#server;
  }

  /** It does nothing until it has news, which follow the commit. So one that a crash orphans here is harmless. */
  async #start(workflowId: string, signal: AbortSignal): Promise<string> {
    const [client, { taskQueue }] = await this.#connect();
    for (const deadline = Date.now() + WORKER_START_MS; ; await sleep(500, systemClock, signal)) {
      const problem = await this.#problem();
      if (!problem) break;
      if (Date.now() > deadline) throw new Refusal(problem);
    }
    const options = { taskQueue, workflowId, workflowTaskTimeout: "4 s" } as const;
    const start = () =>
      client.workflow.start("coveyAgent", { ...options, workflowIdConflictPolicy: "TERMINATE_EXISTING" });
    const handle = await promptly(client, start);
    // No event will name it, so nothing else would end it.
    if (signal.aborted) await promptly(client, () => handle.terminate("It was stopped."));
    return handle.firstExecutionRunId;
  }

  /** Says so if the queue has no worker, and throws if there is no server. Many turns share one question. */
  #problem(): Promise<string | undefined> {
    const ask = async () => {
      const [client, target] = await this.#connect();
      if (await hasWorker(client, target)) return undefined;
      const { address, taskQueue } = target;
      return `No worker polls the task queue "${taskQueue}" at ${address}. Start one: covey worker --temporal ${address}`;
    };
    if (!this.#checked || Date.now() - this.#checked.time > 400) this.#checked = { time: Date.now(), problem: ask() };
    return this.#checked.problem;
  }

  #attach(agent: Agent, link: Link): void {
    const { tree } = this.#parts;
    this.#links.set(agent, link);
    this.#attached.add(agent);
    const turn = tree.turns.get(agent);
    if (turn) {
      turn.halt = async () => {
        await link.halt();
        turn.halt = undefined;
      };
    }
    let lastWell = Date.now();
    this.#watch ??= setInterval(async () => {
      const [first] = this.#attached;
      const message = first && (await this.#problem().catch(messageOf));
      if (!message) lastWell = Date.now();
      else if (Date.now() - lastWell > OUTAGE_MS) tree.turns.get(first)?.pause({ reason: "remote", message });
    }, CHECK_MS).unref();
  }

  /** A session that leaves on purpose shares out all that is left of the budget. */
  async #detach(agent: Agent, link?: Link): Promise<void> {
    const { tree } = this.#parts;
    const shares = this.#attached.size;
    this.#attached.delete(agent);
    try {
      if (link && agent.debt?.remote && tree.state.suspended?.reason === "signal") {
        tree.record(agent.path, { type: "remote_leased", ...tree.budget.spareFor(agent, shares), recall: false });
        await link.flush();
      }
    } finally {
      await link?.rest();
      this.#links.delete(agent);
    }
  }
}

function workflowOf({ spec }: Agent): string {
  return spec.remote?.workflow ?? spec.id;
}
