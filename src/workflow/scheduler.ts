/**
 * Starts each node the moment that its own needs are met. It keeps nothing that the journal lacks: after a crash or
 * an edit it walks the graph from the start, and takes each unit whose key is unchanged from the journal.
 */
import TinyQueue from "tinyqueue";
import { onAbort } from "../core/abort.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { type Attempt, isModels } from "../core/workflow.ts";
import { stop } from "../tree/cancel.ts";
import { MOST_NODES } from "./definition.ts";
import { agentOf } from "./nodes/agent.ts";
import type { Parts } from "./nodes/attempt.ts";
import type { Node, Plan } from "./plan.ts";
import { type Ending, keyOf, type Outcome, type Unit, unitsOf } from "./unit.ts";
import { Worker } from "./worker.ts";

export interface Step {
  node: Node;
  unmet: number;
  dependants: Step[];
  /** Of a `for_each`, in the order of its list. */
  elements?: Map<string, Outcome | undefined>;
  unfinished: number;
  outcome?: Outcome;
}

const CUT_OFF = "The process ended while it ran, so its outcome is unknown.";

export class Scheduler {
  readonly steps = new Map<string, Step>();
  /** In guided mode, the agents that may start once the coordinator says so. */
  readonly offered = new Map<string, Unit>();
  /** Hears of the units that ended since it last heard, and is called whenever more may be on offer. */
  onChange: (ended: Outcome[]) => void = () => {};
  readonly #plan: Plan;
  readonly #worker: Worker;
  readonly #parts: Parts;
  readonly #unblocked: Step[] = [];
  readonly #queue = new TinyQueue<{ unit: Unit; order: number }>(
    [],
    (a, b) => b.unit.node.rank - a.unit.node.rank || a.order - b.order,
  );
  readonly #adopted = new Set<string | undefined>();
  readonly #done = Promise.withResolvers<void>();
  #news: Outcome[] = [];
  #queued = 0;
  #running = 0;
  #ended = 0;
  #total = 0;
  #halt?: string;

  constructor(plan: Plan, parts: Parts) {
    this.#plan = plan;
    this.#parts = parts;
    this.#worker = new Worker(parts);
    this.add([...plan.nodes.values()]);
  }

  get isIdle(): boolean {
    return this.#running === 0;
  }

  /** Each element of a `for_each` counts, once its list is known. */
  get progress(): [ended: number, total: number] {
    return [this.#ended, this.#total];
  }

  /** Resolves when every node has an outcome. */
  async run(): Promise<void> {
    const { tree, workflow, signal } = this.#parts;
    using _abort = onAbort(signal, () => {
      this.#worker.cancelAll("The workflow was stopped.");
      this.#done.reject(signal.reason);
    });
    const earlier = [...(tree.state.debtors.get(workflow.id) ?? [])];
    this.advance();
    // They work on a version of their node that the file no longer has.
    for (const agent of earlier) if (!this.#adopted.has(agent.spec.call)) stop(tree, agent);
    await this.#done.promise;
  }

  add(nodes: Node[]): void {
    const steps = nodes.map((node): Step => ({ node, unmet: 0, dependants: [], unfinished: 0 }));
    for (const step of steps) this.steps.set(step.node.name, step);
    for (const step of steps) {
      for (const name of step.node.after) {
        const earlier = this.steps.get(name);
        earlier?.dependants.push(step);
        if (!earlier?.outcome) step.unmet++;
      }
      if (step.unmet === 0) this.#unblocked.push(step);
    }
    this.#total += steps.length;
  }

  /** Does all that can be done without waiting. */
  advance(): void {
    const { tree, signal } = this.#parts;
    if (signal.aborted) return;
    do {
      // The list grows as it is walked.
      for (const step of this.#unblocked) this.#open(step);
      this.#unblocked.length = 0;
      const text = this.#halt;
      if (text === undefined) break;
      for (const unit of this.offered.values()) this.#enqueue(unit);
      this.offered.clear();
      for (let next = this.#queue.pop(); next; next = this.#queue.pop())
        this.#end(next.unit, { status: "skipped", text });
      this.#worker.cancelAll(text);
    } while (this.#unblocked.length > 0);

    while (this.#running < tree.limits.maxRunning) {
      const next = this.#queue.pop();
      if (!next) break;
      this.start(next.unit);
    }
    const news = this.#news;
    this.#news = [];
    this.onChange(news);
    if (this.#ended === this.#total) this.#done.resolve();
  }

  start(unit: Unit, attempt?: Attempt): void {
    this.offered.delete(unit.name);
    this.#running++;
    this.#worker
      .run(unit, attempt)
      .then((ending) => {
        if (this.#parts.signal.aborted) return;
        this.#running--;
        this.#end(unit, ending);
        this.advance();
      })
      .catch(this.#done.reject);
  }

  /** Stops what runs, and skips what has not started. */
  halt(reason: string): void {
    this.#halt ??= reason;
  }

  #open(step: Step): void {
    const { node } = step;
    const whole = { name: node.name, node, key: "" };
    const before = node.after.flatMap((name) => this.steps.get(name)?.outcome ?? []);
    const blocker = before.find(({ blocks }) => blocks);
    if (blocker) {
      this.#end(whole, { status: "skipped", text: `It needs ${blocker.name}, which did not complete.` });
      return;
    }
    let units: Unit[] | undefined;
    try {
      const isMoot = before.length > 0 && before.every(({ status }) => status === "skipped");
      units = isMoot ? undefined : unitsOf(node, this.#plan.inputs, before);
      if (node.spec.for_each && units) this.#checkRoom(node, units.length);
    } catch (error) {
      this.#end(whole, { status: "failed", text: messageOf(error) });
      return;
    }
    if (!units) this.#end({ ...whole, key: "when" }, { status: "skipped", text: "Its condition did not hold." }, false);
    else if (units.length === 0) this.#end({ ...whole, key: "empty" }, { status: "completed", text: "[]", output: [] });
    else {
      if (node.spec.for_each) step.elements = new Map(units.map(({ name }) => [name, undefined]));
      step.unfinished = units.length;
      this.#total += units.length - 1;
      for (const unit of units) this.#place(unit);
    }
  }

  #checkRoom(node: Node, elements: number): void {
    const { tree, workflow } = this.#parts;
    if (this.#total + elements - 1 > MOST_NODES) {
      throw new Refusal(`With its ${elements} elements the workflow would pass the limit of ${MOST_NODES} nodes.`);
    }
    const isNew = !workflow.nodes.has(`${node.name}[0]`);
    if (isNew && node.spec.prompt !== undefined && isModels(tree.state, workflow.id))
      tree.registry.checkRoomFor(elements);
  }

  /** Goes on from whatever the journal says of the unit. */
  #place(unit: Unit): void {
    const latest = this.#parts.workflow.nodes.get(unit.name);
    const last = latest?.key === unit.key ? latest : undefined;
    const isAgent = unit.work.kind === "agent";
    const mayRepeat = isAgent || unit.node.spec.idempotent;
    const wasCutOff = last?.type === "node_started" || last?.status === "unknown";
    if (last?.type === "node_ended" && last.status === "completed") this.#end(unit, this.#worker.recall(last));
    else if (last?.type === "node_started" && last.call && this.#canGoOn(last.call)) {
      const { attempt, call, spent } = last;
      this.#adopted.add(call);
      this.start(unit, { attempt, call, spent });
    } else if (wasCutOff && !mayRepeat) this.#end(unit, { status: "unknown", text: CUT_OFF });
    else if (isAgent && this.#plan.mode === "guided") this.offered.set(unit.name, unit);
    else this.#enqueue(unit);
  }

  /** An agent that was stopped with its workflow is replaced. */
  #canGoOn(call: string): boolean {
    const agent = agentOf(this.#parts, call);
    return agent?.debt !== undefined || agent?.lastStop !== "stopped";
  }

  #enqueue(unit: Unit): void {
    this.#queue.push({ unit, order: this.#queued++ });
  }

  #end(unit: Omit<Unit, "work">, ending: Ending, blocks = ending.status !== "completed"): void {
    const step = this.steps.get(unit.node.name) as Step;
    const before = this.#parts.tree.state.seq;
    this.#ended++;
    let outcome = this.#record(unit, ending, blocks, this.progress);
    if (outcome.seq > before) this.#news.push(outcome);
    if (blocks && this.#plan.fail_fast) this.halt(`${unit.name} did not complete, and the workflow has fail_fast.`);
    if (step.elements) {
      step.elements.set(unit.name, outcome);
      if (--step.unfinished > 0) return;
      outcome = this.#gather(step.node, [...step.elements.values()] as Outcome[]);
    }
    step.outcome = outcome;
    for (const dependant of step.dependants) if (--dependant.unmet === 0) this.#unblocked.push(dependant);
  }

  /** The outcome of a `for_each` as a whole. */
  #gather({ name }: Node, elements: Outcome[]): Outcome {
    const blocks = elements.some((element) => element.blocks);
    const key = keyOf(elements.map(({ seq }) => seq));
    const text = `${elements.filter(({ status }) => status === "completed").length} of ${elements.length} completed.`;
    const outcome = this.#record({ name, key }, { status: blocks ? "failed" : "completed", text }, blocks);
    return { ...outcome, elements, output: elements.map(({ output }) => output) };
  }

  /** An outcome that the journal already has keeps its number, and with it the keys of all its dependants. */
  #record(
    { name, key }: Pick<Unit, "name" | "key">,
    { status, text, output, result }: Ending,
    blocks: boolean,
    progress?: Scheduler["progress"],
  ): Outcome {
    const { tree, owner, workflow } = this.#parts;
    const last = workflow.nodes.get(name);
    const isKnown = !blocks && last?.type === "node_ended" && last.key === key && last.status === status;
    const { seq } = isKnown
      ? last
      : tree.record(owner.path, {
          type: "node_ended",
          workflow: workflow.id,
          node: name,
          key,
          status,
          result,
          progress,
          body: result ? {} : { text: text === output ? undefined : text, output },
        });
    return { name, status, text, output, result, seq, blocks };
  }
}
