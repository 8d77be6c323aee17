import { Refusal } from "../../core/errors.ts";
import { checkKeys } from "../../core/options.ts";
import { HOST } from "../../core/paths.ts";
import type { Result, Status } from "../../core/result.ts";
import type { Spawned } from "../../core/spawn.ts";
import { type Agent, activityOf, statusOf } from "../../core/state.ts";
import { noUsage, type Usage } from "../../core/usage.ts";
import { chosenCheck, type MergeOutcome } from "../../extensions/worktrees/merge-agent.ts";
import type { Merges } from "../../extensions/worktrees/merges.ts";
import { interrupt, stop } from "../../tree/cancel.ts";
import type { Host, WaitOptions } from "../../tree/host.ts";
import { followUp, send } from "../../tree/mail.ts";
import { resultAt } from "../../tree/results/record.ts";
import type { Tree } from "../../tree/tree.ts";

/** Your view of one agent. It holds no state, so any number may stand for the same agent. */
export class AgentHandle {
  /** Its name in the tree, such as `/root/audit`. */
  readonly path: string;
  /** Also its id as a task. */
  readonly id: string;
  readonly #host: Host;
  readonly #merges: Merges;
  readonly #tree: Tree;
  readonly #accepted: Promise<Agent>;

  /** @internal */
  constructor(host: Host, merges: Merges, { path, id, accepted }: Spawned) {
    this.path = path;
    this.id = id;
    this.#host = host;
    this.#merges = merges;
    this.#tree = host.tree;
    this.#accepted = accepted;
  }

  /** The name of its role, which a handoff changes. Undefined while its worktree is being made. */
  get role(): string | undefined {
    return this.#agent?.spec.role;
  }

  /** Its status now. */
  get status(): Status {
    return this.#agent ? statusOf(this.#agent, this.#tree.state) : "pending_init";
  }

  /** What it is doing, in a few words. */
  get activity(): string {
    return this.#agent ? activityOf(this.#agent, this.#tree.state) : "making its worktree";
  }

  /** What it and all below it have used. */
  get usage(): Usage {
    return { ...(this.#agent?.subtree.usage ?? noUsage()) };
  }

  /** Queues mail for its next step, without waking it. Resolves once the journal has it. */
  send(message: string): Promise<void> {
    return this.#act((agent) => send(this.#tree, HOST, agent, message));
  }

  /** Gives it more work, whatever its status. `tokenBudget` is its new total. */
  async followUp(message: string, options: { tokenBudget?: number } = {}): Promise<void> {
    checkKeys("followUp", options, ["tokenBudget"]);
    await this.#act((agent) =>
      this.#host.start(() => followUp(this.#tree, HOST, agent, message, { budget: options.tokenBudget })),
    );
  }

  /** Cancels its turn and its foreground children. It keeps its history. */
  interrupt(): Promise<void> {
    return this.#act((agent) => interrupt(this.#tree, agent, byUser(agent)));
  }

  /** Ends it and all below it. */
  stop(): Promise<void> {
    return this.#act((agent) => stop(this.#tree, agent, byUser(agent)));
  }

  /** Waits until it is idle, and gives its latest result. */
  wait(options?: Omit<WaitOptions, "timeoutMs">): Promise<Result>;
  /** Waits until it is idle, and gives its latest result. Gives undefined after a timeout, which cancels nothing. */
  wait(options: WaitOptions): Promise<Result | undefined>;
  async wait(options: WaitOptions = {}): Promise<Result | undefined> {
    const agent = this.#agent ?? (await this.#accepted.finally(() => this.#host.failed.delete(this.id)));
    const { reason } = await this.#host.wait([agent], options);
    if (reason === "timeout") return undefined;
    if (agent.lastResult === undefined) throw new Refusal(`${agent.path} has been given no work yet.`);
    return resultAt(this.#tree, agent.lastResult);
  }

  /**
   * Once it has finished, brings its worktree into the session's workspace, as uncommitted changes. `check` replaces its
   * own check.
   */
  async merge(options: { check?: string; skipCheck?: boolean } = {}): Promise<MergeOutcome> {
    checkKeys("merge", options, ["check", "skipCheck"]);
    const { registry, signal } = this.#tree;
    const request = { check: chosenCheck(options.check, options.skipCheck), byHost: true, signal };
    return await this.#merges.mergeFinished(await this.#accepted, registry.root, request);
  }

  /** Takes its last merge back. */
  async undoMerge(): Promise<{ files: string[]; diffstat: string }> {
    const { registry, signal } = this.#tree;
    return await this.#merges.undo(await this.#accepted, registry.root, signal);
  }

  get #agent(): Agent | undefined {
    return this.#tree.state.agentsById.get(this.id);
  }

  async #act(action: (agent: Agent) => unknown): Promise<void> {
    await action(this.#agent ?? (await this.#accepted));
    await this.#tree.journal.committed();
  }
}

/** Marks a result as ended by the user, unless it goes to the host, which knows that already. */
export function byUser({ spec }: Agent): { by_user?: true } {
  return spec.owner === HOST ? {} : { by_user: true };
}
