/** Which nodes of a graph have ended, and what that frees. It runs nothing. */
import { messageOf, Refusal } from "../../core/errors.ts";
import { MOST_NODES } from "./definition.ts";
import { endingAt } from "./nodes/agent.ts";
import type { RunContext } from "./nodes/attempt.ts";
import type { Node, Plan } from "./plan.ts";
import { recordEnd } from "./record.ts";
import { keyOf, type NodeEnding, type Outcome, type Unit, unitsOf } from "./unit.ts";

export interface NodeState {
  node: Node;
  /** How many of the nodes before it have not ended. */
  unmet: number;
  dependants: NodeState[];
  /** Of a `for_each`, in the order of its list. */
  elements?: Map<string, Outcome | undefined>;
  /** How many of those have not ended. */
  unfinished: number;
  outcome?: Outcome;
}

export class Progress {
  readonly nodes = new Map<string, NodeState>();
  /** Each element of a `for_each` counts, once its list is known. */
  total = 0;
  ended = 0;
  /** The first unit that blocks its dependants. */
  failure?: Outcome;
  /** Called for each unit that ends, except those whose end the journal already had. */
  onEnd: (outcome: Outcome) => void = () => {};
  readonly #plan: Plan;
  readonly #context: RunContext;
  #freed: NodeState[] = [];

  constructor(plan: Plan, context: RunContext) {
    this.#plan = plan;
    this.#context = context;
    this.add([...plan.nodes.values()]);
  }

  add(nodes: Node[]): void {
    const states = nodes.map((node): NodeState => ({ node, unmet: 0, dependants: [], unfinished: 0 }));
    for (const state of states) this.nodes.set(state.node.name, state);
    for (const state of states) {
      for (const name of state.node.after) {
        const earlier = this.nodes.get(name);
        earlier?.dependants.push(state);
        if (!earlier?.outcome) state.unmet++;
      }
      if (state.unmet === 0) this.#freed.push(state);
    }
    this.total += states.length;
  }

  /** Hands over the units of every node whose needs have ended, also of those that are freed meanwhile. */
  release(place: (unit: Unit) => void): void {
    for (const state of this.#freed) this.#open(state)?.forEach(place);
    this.#freed = [];
  }

  end(unit: Omit<Unit, "work">, ending: NodeEnding, blocks = ending.status !== "completed"): void {
    const state = this.nodes.get(unit.node.name) as NodeState;
    const { seq } = this.#context.tree.state;
    let outcome = recordEnd(this.#context, unit, ending, blocks, [++this.ended, this.total]);
    if (outcome.seq > seq) this.onEnd(outcome);
    if (blocks) this.failure ??= outcome;
    if (state.elements) {
      state.elements.set(unit.name, outcome);
      if (--state.unfinished > 0) return;
      outcome = this.#gather(state.node, [...state.elements.values()] as Outcome[]);
    }
    state.outcome = outcome;
    for (const dependant of state.dependants) if (--dependant.unmet === 0) this.#freed.push(dependant);
  }

  /** Takes in the merges and undos that came after their nodes had ended. */
  noteMerges(): void {
    const { amendments } = this.#context.tree.state;
    for (const state of this.nodes.values()) {
      const { node, outcome } = state;
      const units = outcome?.elements ?? (outcome ? [outcome] : []);
      for (const unit of units) {
        if (unit.result === undefined || !amendments.has(unit.result)) continue;
        const { status, text, output } = endingAt(this.#context, unit.result);
        Object.assign(unit, { status, text, output, blocks: status !== "completed" });
      }
      if (outcome?.elements?.some(({ result = 0 }) => amendments.has(result)))
        state.outcome = this.#gather(node, units);
    }
  }

  /** Returns the node's units. A node that has nothing to run ends here. */
  #open(state: NodeState): Unit[] | undefined {
    const { node } = state;
    const before = node.after.map((name) => this.nodes.get(name)?.outcome as Outcome);
    const blocker = before.find(({ blocks }) => blocks);
    if (blocker)
      return this.#close(node, { status: "skipped", text: `It needs ${blocker.name}, which did not complete.` });
    let units: Unit[] | undefined;
    try {
      const isAllSkipped = before.length > 0 && before.every(({ status }) => status === "skipped");
      units = isAllSkipped ? undefined : unitsOf(node, this.#plan, before);
      if (node.spec.for_each && units) this.#checkRoom(node, units.length);
    } catch (error) {
      return this.#close(node, { status: "failed", text: messageOf(error) });
    }
    if (!units) return this.#close(node, { status: "skipped", text: "Its condition did not hold." }, "when");
    if (units.length === 0)
      return this.#close(
        node,
        { status: "completed", text: "Its list was empty, so nothing ran.", output: [] },
        "empty",
      );
    if (node.spec.for_each) state.elements = new Map(units.map(({ name }) => [name, undefined]));
    state.unfinished = units.length;
    this.total += units.length - 1;
    return units;
  }

  /** Ends a node that runs nothing. With a `key` that is no failure, and its dependants go on. */
  #close(node: Node, ending: NodeEnding, key = ""): undefined {
    this.end({ name: node.name, node, key }, ending, !key);
  }

  #checkRoom({ name, spec }: Node, elements: number): void {
    const { tree, workflow } = this.#context;
    if (this.total + elements - 1 > MOST_NODES) {
      throw new Refusal(`With its ${elements} elements the workflow would pass the limit of ${MOST_NODES} nodes.`);
    }
    if (workflow.byModel && spec.prompt && !workflow.nodes.has(`${name}[0]`)) tree.registry.checkRoomFor(elements);
  }

  /** The outcome of a `for_each` as a whole. */
  #gather({ name }: Node, elements: Outcome[]): Outcome {
    const blocks = elements.some((element) => element.blocks);
    const key = keyOf(elements.map(({ seq }) => seq));
    const text = `${elements.filter(({ status }) => status === "completed").length} of ${elements.length} completed.`;
    const outcome = recordEnd(this.#context, { name, key }, { status: blocks ? "failed" : "completed", text }, blocks);
    return { ...outcome, elements, output: elements.map(({ output }) => output) };
  }
}
