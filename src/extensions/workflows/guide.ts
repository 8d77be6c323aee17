/** Guided mode: the same scheduler, but a coordinator chooses when each agent starts. */

import { Refusal } from "../../core/errors.ts";
import type { Origin, SpawnParams } from "../../core/spawn.ts";
import { type Agent, unreadOf } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import { stop } from "../../tree/cancel.ts";
import { notice, report } from "../../tree/mail.ts";
import { addressOf, expectedBy } from "../../tree/wait.ts";
import { checkName } from "./check.ts";
import { spawnFor } from "./nodes/agent.ts";
import { type RunContext, recordStart } from "./nodes/attempt.ts";
import type { Scheduler } from "./scheduler.ts";
import { workflowsOf } from "./state.ts";
import { type Outcome, reportOf, titleOf, type Unit } from "./unit.ts";

/** The node that a coordinator wants started. With `needs`, it may be a new one. */
export interface Choice {
  node: string;
  needs?: string[];
  options: SpawnParams;
}

export class Guide implements Disposable {
  readonly #scheduler: Scheduler;
  readonly #context: RunContext;
  readonly #announced = new WeakSet<Unit>();
  /** The nodes whose spawns are under way, as while a worktree is made. */
  readonly #starting = new Set<string>();
  readonly #added = new Map<string, string[]>();
  #wasReminded = false;

  constructor(scheduler: Scheduler, context: RunContext) {
    this.#scheduler = scheduler;
    this.#context = context;
    const { nodes } = scheduler.progress;
    for (const { node, needs } of context.workflow.chosen.values()) {
      if (needs?.every((need) => nodes.has(need)) && !nodes.has(node)) this.#add(node, needs);
    }
    scheduler.onOffer = () => this.#announce();
    context.tree.feed.on("event", this.#watch);
  }

  [Symbol.dispose](): void {
    this.#context.tree.feed.off("event", this.#watch);
  }

  report(outcome: Outcome): void {
    report(this.#context.tree, this.#context.owner, reportOf(this.#context.workflow.name, outcome));
  }

  #announce(): void {
    const { tree, owner } = this.#context;
    const fresh = [...this.#scheduler.offered.values()].filter((unit) => !this.#announced.has(unit));
    for (const unit of fresh) this.#announced.add(unit);
    if (fresh.some(({ name }) => !this.#added.has(name))) notice(tree, owner, this.#offer());
  }

  async choose({ call, signal }: Origin, { node, needs, options }: Choice): Promise<Agent> {
    const { tree, workflow } = this.#context;
    const scheduler = this.#scheduler;
    this.#checkMet(node, needs ?? []);
    if (needs && !scheduler.progress.nodes.has(node) && !scheduler.offered.has(node)) {
      checkName(node);
      // An added node counts against `--max-agents` even in the user's workflow, as do others of this step.
      if (!workflow.byModel)
        tree.registry.checkRoomFor(1 + new Set(this.#added.keys()).difference(workflow.chosen).size);
      this.#add(node, [...new Set(needs)]);
      scheduler.advance();
    }
    const unit = scheduler.offered.get(node);
    if (!unit || this.#starting.has(node)) throw this.#refusalOf(node);

    // The agent comes first, so that a spawn that is refused leaves the node on offer.
    const attempt = { attempt: 0, call };
    this.#starting.add(node);
    const either = AbortSignal.any([signal, this.#context.signal]);
    const agent = await spawnFor(this.#context, { unit, attempt }, either, options).finally(() =>
      this.#starting.delete(node),
    );
    if (!scheduler.offered.has(node)) {
      stop(tree, agent);
      throw this.#refusalOf(node);
    }
    tree.record(workflow.id, {
      type: "node_chosen",
      workflow: workflow.id,
      node,
      needs: this.#added.get(node),
      body: options,
    });
    recordStart(this.#context, unit, attempt);
    scheduler.start(unit, attempt);
    this.#wasReminded = false;
    return agent;
  }

  #add(name: string, needs: string[]): void {
    this.#added.set(name, needs);
    this.#scheduler.progress.add([{ name, needs, after: needs, rank: 1, spec: { prompt: () => "" } }]);
  }

  #checkMet(node: string, needs: string[]): void {
    const { nodes } = this.#scheduler.progress;
    const unknown = needs.find((need) => !nodes.has(need));
    if (unknown)
      throw new Refusal(`There is no node ${JSON.stringify(unknown)}. The nodes are: ${someOf([...nodes.keys()])}.`);
    const unmet = [...new Set([...needs, ...(nodes.get(node)?.node.after ?? [])])].filter(
      (need) => nodes.get(need)?.outcome?.blocks ?? true,
    );
    if (unmet.length > 0) throw new Refusal(`${node} is blocked by ${someOf(unmet)}. ${this.#offer()}`);
  }

  #refusalOf(node: string): Refusal {
    const state = this.#scheduler.progress.nodes.get(node);
    const reason = state?.outcome
      ? `${node} has ended: ${state.outcome.status}.`
      : state?.elements
        ? `${node} has a for_each, so start its elements.`
        : state || this.#context.workflow.nodes.has(node)
          ? `${node} has been started.`
          : `There is no node ${JSON.stringify(node)}. To add one, give its needs, or [].`;
    return new Refusal(`${reason} ${this.#offer()}`);
  }

  #offer(): string {
    const names = [...this.#scheduler.offered.values()].map(titleOf);
    const { id } = this.#context.workflow;
    return names.length > 0 ? `Ready to start in workflow ${id}: ${someOf(names, 200)}.` : "No node is ready to start.";
  }

  /** A coordinator that waits for a workflow that waits for it would hang. It is reminded once. */
  readonly #watch = () => {
    const { tree, owner, signal } = this.#context;
    const scheduler = this.#scheduler;
    if (signal.aborted || !scheduler.isIdle || scheduler.offered.size === 0) return;
    const canGoOn = owner.pending && (owner.pending.ending?.stop_reason ?? "done") === "done";
    if (canGoOn && !this.#isStalled()) return;
    if (canGoOn && !this.#wasReminded) {
      this.#wasReminded = true;
      notice(tree, owner, `Nothing runs. ${this.#offer()} Use spawn_agent with workflow_id and node, or task_stop.`);
      return;
    }
    scheduler.halt("The coordinator did not start it.");
  };

  #isStalled(): boolean {
    const { tree, owner, workflow } = this.#context;
    const { state } = tree;
    if (unreadOf(state, owner.path).some(({ kind, quiet }) => kind !== "result" && !quiet)) return false;
    const waits = [...tree.waits].filter(({ waiter }) => waiter === owner.path);
    if (waits.some(({ targets }) => targets?.some((target) => addressOf(target) === workflow.id))) return true;
    const isResting = owner.pending?.ending !== undefined || waits.some(({ targets }) => !targets);
    const mayWake = (address: string) => !workflowsOf(state).get(address)?.guided || state.pendingFor.has(address);
    return isResting && !expectedBy(tree, owner.path).map(addressOf).some(mayWake);
  }
}
