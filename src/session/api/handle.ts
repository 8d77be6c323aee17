import { Refusal } from "../../core/errors.ts";
import { HOST } from "../../core/paths.ts";
import type { Result, Status } from "../../core/result.ts";
import type { Spawned } from "../../core/spawn.ts";
import { type Agent, activityOf, statusOf } from "../../core/state.ts";
import { noUsage, type Usage } from "../../core/usage.ts";
import { interrupt, stop } from "../../tree/cancel.ts";
import { followUp, send } from "../../tree/mail.ts";
import { resultAt } from "../../tree/settle.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Host, WaitOptions } from "./host.ts";

/** The host's view of one agent. It holds no state, so any number may stand for the same agent. */
export class AgentHandle {
  readonly path: string;
  readonly id: string;
  readonly #host: Host;
  readonly #tree: Tree;
  readonly #accepted: Promise<Agent>;

  constructor(host: Host, { path, id, accepted }: Spawned) {
    this.path = path;
    this.id = id;
    this.#host = host;
    this.#tree = host.tree;
    this.#accepted = accepted;
  }

  get status(): Status {
    return this.#agent ? statusOf(this.#agent, this.#tree.state) : "pending_init";
  }

  /** What it is doing, in a few words. */
  get activity(): string {
    return this.#agent ? activityOf(this.#agent, this.#tree.state) : "making its worktree";
  }

  /** Its own and its subtree's. */
  get usage(): Usage {
    return { ...(this.#agent?.subtree.usage ?? noUsage()) };
  }

  /** Queues mail for its next step, without waking it. Like the three below, it resolves once the journal has it. */
  send(message: string): Promise<void> {
    return this.#act((agent) => send(this.#tree, HOST, agent, message));
  }

  /** Gives it more work, whatever its status. `tokenBudget` is its new total. */
  followUp(message: string, { tokenBudget }: { tokenBudget?: number } = {}): Promise<void> {
    return this.#act((agent) =>
      this.#host.start(() => followUp(this.#tree, HOST, agent, message, { budget: tokenBudget })),
    );
  }

  /** Cancels its turn and its foreground children. It keeps its history. */
  interrupt(): Promise<void> {
    return this.#act((agent) => interrupt(this.#tree, agent));
  }

  /** Ends it and all below it. */
  stop(): Promise<void> {
    return this.#act((agent) => stop(this.#tree, agent));
  }

  /** Its latest result, once it owes none. Nothing after a timeout, which cancels nothing. */
  wait(options?: Omit<WaitOptions, "timeoutMs">): Promise<Result>;
  wait(options: WaitOptions): Promise<Result | undefined>;
  async wait(options: WaitOptions = {}): Promise<Result | undefined> {
    const agent = this.#agent ?? (await this.#accepted);
    const { reason } = await this.#host.wait([agent], options);
    if (reason === "timeout") return undefined;
    if (agent.lastResult === undefined) throw new Refusal(`${agent.path} has been given no work yet.`);
    return resultAt(this.#tree.journal, agent.lastResult);
  }

  get #agent(): Agent | undefined {
    return this.#tree.state.agentsById.get(this.id);
  }

  async #act(action: (agent: Agent) => unknown): Promise<void> {
    await action(this.#agent ?? (await this.#accepted));
    await this.#tree.journal.committed();
  }
}
