/** Turns a definition into a graph that can run, or refuses it with every fault. */
import * as z from "zod";
import { walk } from "../../core/graph.ts";
import { someOf } from "../../core/text.ts";
import { isMap, numeric, onOff } from "../../core/values.ts";
import { type Catalog, checkNode, checkReferences } from "./check.ts";
import { MOST_NODES, type NodeSpec, type Settings, WORKFLOW_KEYS } from "./definition.ts";
import { Faults } from "./faults.ts";
import { DEFAULT_SHARDS, needsIn, type Pattern } from "./patterns.ts";
import { keyOf } from "./unit.ts";

const SHAPE =
  'A workflow needs nodes by name, as in {"nodes": {"a": {"prompt": "..."}, "b": {"needs": ["a"], "run": "..."}}}.';

/** Where a definition comes from. `shown` names a file in messages, and `onDisk` is where to open it for now. */
export type Source = { definition: unknown } | { text: string } | { file: string; shown?: string; onDisk?: string };

export interface Node {
  name: string;
  spec: NodeSpec;
  /** The nodes whose results its agent receives. */
  needs: string[];
  /** Its needs, and all other nodes that it refers to. */
  after: string[];
  /** The length of the longest path from it to the end. */
  rank: number;
}

export interface Plan extends Pick<Settings, "mode" | "fail_fast" | "token_budget"> {
  name: string;
  inputs: Record<string, unknown>;
  /** A digest of the inputs, for function nodes, which can read any of them. */
  inputsKey: string;
  nodes: Map<string, Node>;
  file?: string;
  /** What is stored to make the plan again. A definition with functions can't be stored. */
  source: { definition?: unknown; inputs: Record<string, unknown> };
}

export interface PlanOptions {
  catalog: Catalog;
  /** Absent if the plan is only checked or drawn. A missing input is then no fault. */
  inputs?: Record<string, unknown>;
  /** The name for a definition that has none. */
  name?: string;
}

export function planOf(definition: unknown, options: PlanOptions, faults = new Faults("workflow")): Plan {
  const settings: Settings = faults.parse([], isMap(definition) ? definition : {}, WORKFLOW_KEYS);
  const { name = options.name ?? "workflow", mode, fail_fast, token_budget, pattern } = settings;
  const written = settings.nodes ?? {};
  const names = Object.keys(written);
  if (names.length === 0) faults.add(["nodes"], SHAPE);
  if (names.length > MOST_NODES) {
    faults.add(["nodes"], `A workflow can have ${MOST_NODES} nodes at most.`);
    faults.throwIfAny();
  }

  const inputs = inputsOf(settings.inputs ?? {}, options.inputs, faults);
  const nodes = new Map<string, Node>();
  for (const name of names) {
    const spec = checkNode(name, written[name], options.catalog, faults);
    nodes.set(name, { name, spec, needs: [...new Set(spec.needs)], after: [], rank: 1 });
  }
  if (pattern) applyPattern(pattern, [...nodes.values()], faults);
  for (const node of nodes.values()) node.after = checkReferences(node, nodes, inputs, faults);
  rankNodes(nodes, faults);
  const all = [...nodes.values()];
  let inputsKey = "";
  faults.attempt(["inputs"], () => (inputsKey = keyOf([inputs])));
  faults.throwIfAny();

  const hasCode = all.some(({ spec }) => Object.values(spec).some((value) => typeof value === "function"));
  const source = { definition: hasCode ? undefined : definition, inputs: options.inputs ?? {} };
  return { name, mode, fail_fast, token_budget, inputs, inputsKey, nodes, source };
}

function inputsOf(defaults: Plan["inputs"], given: Plan["inputs"] | undefined, faults: Faults): Plan["inputs"] {
  const inputs = { ...defaults };
  for (const [name, value] of Object.entries(given ?? {})) {
    if (!Object.hasOwn(defaults, name)) faults.unknown(["inputs"], "input", name, Object.keys(defaults));
    else faults.attempt(["inputs", name], () => (inputs[name] = coerceInput(defaults[name], name, value)));
  }
  for (const [name, value] of Object.entries(inputs)) {
    if (given && value === null) faults.add(["inputs", name], `The input ${name} has no default, so give it a value.`);
  }
  return inputs;
}

/** Text from a command line takes the type of the default. */
function coerceInput(usual: unknown, name: string, value: unknown): unknown {
  if (typeof value !== "string" || typeof usual === "string" || usual === null) return value ?? usual;
  const isList = Array.isArray(usual);
  if (isList && !value.trim().startsWith("[")) return value.split(",").flatMap((each) => each.trim() || []);
  try {
    const grammar = typeof usual === "number" ? numeric(z.number()) : typeof usual === "boolean" && onOff;
    const parsed = grammar ? grammar.parse(value) : JSON.parse(value);
    if (typeof parsed === typeof usual) return parsed;
  } catch {}
  throw new Error(`The input ${name} must be like its default, ${JSON.stringify(usual)}.`);
}

function applyPattern(pattern: Pattern, nodes: Node[], faults: Faults): void {
  const names = nodes.map(({ name }) => name);
  for (const [index, node] of nodes.entries())
    node.needs = [...new Set([...node.needs, ...needsIn(pattern, names, index)])];
  if (pattern !== "scatter_gather") return;
  const scatter = nodes.at(-2)?.spec;
  if (scatter?.for_each) scatter.shards ??= DEFAULT_SHARDS;
  else faults.add(["pattern"], "scatter_gather needs a node with for_each, and after it a last one that combines.");
}

/** Sets each node's rank, and reports every cycle. */
function rankNodes(nodes: Map<string, Node>, faults: Faults): void {
  const edges = new Map<Node, Node[]>();
  for (const node of nodes.values())
    edges.set(
      node,
      node.after.map((name) => nodes.get(name) as Node),
    );
  const before = (node: Node) => edges.get(node) ?? [];
  let { order, cycle } = walk(nodes.values(), before);
  for (; cycle; { order, cycle } = walk(nodes.values(), before)) {
    const names = cycle.map(({ name }) => name);
    const [first] = cycle as [Node];
    const path = names.length > 100 ? someOf(names, 100) : names.join(" -> ");
    faults.add(["nodes", first.name, "needs"], `These nodes need each other in a cycle: ${path}.`);
    // Break this cycle, to find the next.
    edges.delete(first);
  }
  for (const node of order.reverse()) {
    for (const earlier of before(node)) earlier.rank = Math.max(earlier.rank, node.rank + 1);
  }
}
