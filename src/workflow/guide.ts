/** Guided mode: the same scheduler, with a coordinator's word before each agent starts. */
import { Refusal } from "../core/errors.ts";
import type { SpawnOptions } from "../core/spawn.ts";
import { type Agent, lettersOf } from "../core/state.ts";
import { someOf } from "../core/text.ts";
import { stop } from "../tree/cancel.ts";
import { notice, report } from "../tree/mail.ts";
import { addressOf, expectedBy } from "../tree/wait.ts";
import { NAME } from "./definition.ts";
import { spawnFor } from "./nodes/agent.ts";
import { type Parts, recordStart } from "./nodes/attempt.ts";
import type { Scheduler } from "./scheduler.ts";
import { type Outcome, reportOf, type Unit } from "./unit.ts";

export interface Choice {
  node: string;
  needs?: string[];
  call?: string;
  signal: AbortSignal;
  options: SpawnOptions;
}

export class Guide implements Disposable {
  readonly #scheduler: Scheduler;
  readonly #parts: Parts;
  readonly #announced = new WeakSet<Unit>();
  /** Those whose worktrees are being made. */
  readonly #starting = new Set<string>();
  readonly #added = new Map<string, string[]>();
  #wasReminded = false;

  constructor(scheduler: Scheduler, parts: Parts) {
    this.#scheduler = scheduler;
    this.#parts = parts;
    for (const { node, needs } of parts.workflow.chosen.values()) {
      if (needs?.every((need) => scheduler.steps.has(need)) && !scheduler.steps.has(node)) this.#add(node, needs);
    }
    parts.tree.feed.on("event", this.#watch);
  }

  [Symbol.dispose](): void {
    this.#parts.tree.feed.off("event", this.#watch);
  }

  tell(ended: Outcome[]): void {
    const { tree, owner } = this.#parts;
    for (const outcome of ended) report(tree, owner, reportOf(outcome));
    const fresh = [...this.#scheduler.offered.values()].filter((unit) => !this.#announced.has(unit));
    for (const unit of fresh) this.#announced.add(unit);
    if (fresh.some(({ name }) => !this.#added.has(name))) notice(tree, owner, this.#offer());
  }

  async start({ node, needs, call, signal, options }: Choice): Promise<Agent> {
    const { tree, owner, workflow } = this.#parts;
    const scheduler = this.#scheduler;
    this.#checkMet(node, needs ?? []);
    if (needs && !scheduler.steps.has(node) && !scheduler.offered.has(node)) {
      if (!NAME.test(node)) throw new Refusal("A node's name has up to 48 letters, digits, _ and -.");
      this.#add(node, [...new Set(needs)]);
      scheduler.advance();
    }
    const unit = scheduler.offered.get(node);
    if (!unit || this.#starting.has(node)) throw this.#refusalOf(node);

    // The agent comes first, so that a spawn that is refused leaves the node on offer.
    const attempt = { attempt: 0, call };
    this.#starting.add(node);
    const either = AbortSignal.any([signal, this.#parts.signal]);
    const agent = await spawnFor(this.#parts, { unit, attempt }, either, options).finally(() =>
      this.#starting.delete(node),
    );
    if (!scheduler.offered.has(node)) {
      stop(tree, agent);
      throw this.#refusalOf(node);
    }
    tree.record(owner.path, {
      type: "node_chosen",
      workflow: workflow.id,
      node,
      needs: this.#added.get(node),
      body: options,
    });
    recordStart(this.#parts, unit, attempt);
    scheduler.start(unit, attempt);
    this.#wasReminded = false;
    return agent;
  }

  #add(name: string, needs: string[]): void {
    this.#added.set(name, needs);
    this.#scheduler.add([{ name, needs, after: needs, rank: 1, spec: { prompt: () => "" } }]);
  }

  #checkMet(node: string, needs: string[]): void {
    const { steps } = this.#scheduler;
    const unknown = needs.find((need) => !steps.has(need));
    if (unknown)
      throw new Refusal(`There is no node ${JSON.stringify(unknown)}. The nodes are: ${someOf([...steps.keys()])}.`);
    const unmet = [...new Set([...needs, ...(steps.get(node)?.node.after ?? [])])].filter(
      (need) => steps.get(need)?.outcome?.blocks ?? true,
    );
    if (unmet.length > 0) throw new Refusal(`${node} is blocked by ${someOf(unmet)}. ${this.#offer()}`);
  }

  #refusalOf(node: string): Refusal {
    const step = this.#scheduler.steps.get(node);
    const reason = step?.outcome
      ? `${node} has ended: ${step.outcome.status}.`
      : step?.elements
        ? `${node} has a for_each, so start its elements.`
        : step || this.#parts.workflow.nodes.has(node)
          ? `${node} has been started.`
          : `There is no node ${JSON.stringify(node)}. To add one, give its needs, or [].`;
    return new Refusal(`${reason} ${this.#offer()}`);
  }

  #offer(): string {
    const names = [...this.#scheduler.offered.keys()];
    const { id } = this.#parts.workflow;
    return names.length > 0 ? `Ready to start in workflow ${id}: ${someOf(names, 200)}.` : "No node is ready to start.";
  }

  /** A coordinator that waits for a workflow that waits for it would hang. It is reminded once. */
  readonly #watch = () => {
    const { tree, owner, signal } = this.#parts;
    const scheduler = this.#scheduler;
    if (signal.aborted || !scheduler.isIdle || scheduler.offered.size === 0) return;
    const canGoOn = owner.debt && (owner.debt.ending?.stop_reason ?? "done") === "done";
    if (canGoOn && !this.#isStalled()) return;
    if (canGoOn && !this.#wasReminded) {
      this.#wasReminded = true;
      notice(tree, owner, `Nothing runs. ${this.#offer()} Use spawn_agent with workflow_id and node, or task_stop.`);
      return;
    }
    scheduler.halt("The coordinator did not start it.");
    scheduler.advance();
  };

  #isStalled(): boolean {
    const { tree, owner, workflow } = this.#parts;
    const { state } = tree;
    if (lettersOf(state, owner.path).some(({ kind }) => kind !== "result")) return false;
    const waits = [...tree.waits].filter(({ waiter }) => waiter === owner.path);
    if (waits.some(({ targets }) => targets?.some((target) => addressOf(target) === workflow.id))) return true;
    const isResting = owner.debt?.ending !== undefined || waits.some(({ targets }) => !targets);
    const mayWake = (address: string) => !state.workflows.get(address)?.guided || state.debtors.has(address);
    return isResting && !expectedBy(tree, owner.path).map(addressOf).some(mayWake);
  }
}
