/** A unit is what runs: a node, or one element of its `for_each`, with every value filled in. */
import { hash } from "node:crypto";
import { Refusal } from "../../core/errors.ts";
import type { Report } from "../../core/spawn.ts";
import { brief } from "../../core/text.ts";
import type { Scope } from "./definition.ts";
import type { Node, Plan } from "./plan.ts";
import {
  fillCommand,
  fillText,
  parseCondition,
  referencesIn,
  valueAsText,
  valueAt,
  withoutBraces,
} from "./references.ts";
import type { NodeStatus } from "./state.ts";

/** A longer list is not repeated to each agent that works on one of its elements. */
const LONGEST_SHARED_LIST = 2000;
const LONGEST_LABEL = 200;

export interface NodeEnding {
  status: NodeStatus;
  /** What people and agents read. */
  text: string;
  /** What references and functions get. */
  output?: unknown;
  /** For an agent, the `agent_result` event that has its text and output. */
  result?: number;
}

export interface Outcome extends NodeEnding, Pick<Unit, "name" | "item"> {
  /** Its `node_ended` event, which changes whenever it runs again. */
  seq: number;
  /** Its dependants can't run. A node that its `when` skipped doesn't block them. */
  blocks: boolean;
  elements?: Outcome[];
}

export type Work =
  | { kind: "agent"; message: string; check?: FilledCommand; reports: Report[] }
  | ({ kind: "shell" } & FilledCommand)
  | { kind: "function"; run(scope: Scope & { signal: AbortSignal }): unknown; scope: Scope };

export type FilledCommand = ReturnType<typeof fillCommand>;

export interface Unit {
  name: string;
  /** Its element of the `for_each`, as a short label. */
  item?: string;
  node: Node;
  work: Work;
  /** A digest of all that its result depends on. A finished unit with the same key is never run again. */
  key: string;
}

/** A node's units, or undefined if its `when` doesn't hold. Throws if a value is missing. */
export function unitsOf(node: Node, plan: Plan, before: Outcome[]): Unit[] | undefined {
  const { inputs, inputsKey } = plan;
  const { name, spec } = node;
  // A plain object would get a new hidden class for the name of every node.
  const needs: Scope["needs"] = Object.create(null);
  for (const { name, status, output } of before) if (output !== undefined || status === "skipped") needs[name] = output;
  const scope = { inputs, needs };
  if (spec.when && !holds(spec.when, scope)) return undefined;

  const reports = spec.prompt ? reportsFor(node, plan.name, before) : [];
  const shared = keyOf([keyedSettings(spec, inputsKey), spec.output_schema, before.map(({ seq }) => seq)]);
  const unit = (name: string, item?: unknown): Unit => {
    const work = workOf(node, { inputs, needs, item }, reports);
    const values = work.kind === "agent" ? [work.message, work.check] : work.kind === "shell" ? work.env : item;
    const label = item === undefined ? undefined : brief(valueAsText(item), LONGEST_LABEL);
    return { name, item: label, node, work, key: values === undefined ? shared : keyOf([shared, values]) };
  };
  return spec.for_each ? itemsOf(node, scope).map((item, index) => unit(`${name}[${index}]`, item)) : [unit(name)];
}

/**
 * The settings whose change makes a node run again. Limits such as `retries` don't, and the filled-in prompt is keyed
 * separately.
 */
function keyedSettings(spec: Node["spec"], inputsKey: string): unknown {
  if (spec.run) return typeof spec.run === "function" ? [spec.run.toString(), inputsKey] : spec.run;
  const { agent_type, fork_turns, model, reasoning_effort, tools, isolation, merge } = spec;
  return { agent_type, fork_turns, model, reasoning_effort, tools, isolation, merge };
}

export function keyOf(parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 16);
}

/** The name with its item, since `review[0]` doesn't say what was reviewed. */
export function titleOf({ name, item }: Pick<Unit, "name" | "item">): string {
  return item ? `${name} (${item})` : name;
}

export function reportOf(workflow: string, { name, item, status, text }: Outcome): Report {
  return { from: name, status, labels: { workflow, item }, text };
}

/** Refuses a promise, which would count as true or reach the model as "[object Promise]". */
function requireSync<Value>(key: string, value: Value): Value {
  if (!(value instanceof Promise)) return value;
  value.catch(() => {});
  throw new Refusal(`${key} can't be async. Do that work in a call node, and name it in needs.`);
}

function holds(when: NonNullable<Node["spec"]["when"]>, scope: Scope): boolean {
  if (typeof when === "function") return Boolean(requireSync("when", when(scope)));
  const condition = parseCondition(when);
  return Boolean(condition?.holds(valueAt(condition.reference, scope)));
}

function itemsOf({ spec: { for_each, shards } }: Node, scope: Scope): unknown[] {
  const isNamed = typeof for_each === "string";
  const value = isNamed
    ? valueAt(withoutBraces(for_each), scope)
    : typeof for_each === "function"
      ? requireSync("for_each", for_each(scope))
      : for_each;
  const items =
    typeof value === "string" ? value.split(/\r?\n/).filter((line) => line.trim()) : value === null ? [] : value;
  if (!Array.isArray(items))
    throw new Refusal(`for_each needs a list, and got ${brief(valueAsText(value)) || "nothing"}.`);
  if (!shards) return items;
  const count = Math.min(shards, items.length);
  const edge = (index: number) => Math.ceil((index * items.length) / count);
  return Array.from({ length: count }, (_, index) => items.slice(edge(index), edge(index + 1)));
}

function reportsFor({ needs, spec: { for_each } }: Node, workflow: string, before: Outcome[]): Report[] {
  const wanted = new Set(needs);
  const source = typeof for_each === "string" ? withoutBraces(for_each).split(".")[0] : undefined;
  return before.flatMap((outcome) => {
    const reports = wanted.has(outcome.name)
      ? (outcome.elements ?? [outcome]).map((each) => reportOf(workflow, each))
      : [];
    const mayBeList = outcome.name === source || typeof for_each === "function";
    if (!mayBeList || JSON.stringify(reports).length <= LONGEST_SHARED_LIST) return reports;
    return [{ ...reportOf(workflow, outcome), text: "Its output is long. Your part of it is in your task." }];
  });
}

function workOf({ spec: { prompt = "", run, check } }: Node, scope: Scope, reports: Report[]): Work {
  if (typeof run === "function") return { kind: "function", run, scope };
  if (run) return { kind: "shell", ...fillCommand(run, scope) };
  const checking = check === undefined ? undefined : fillCommand(check, scope);
  const isItemUnsaid =
    scope.item !== undefined &&
    typeof prompt === "string" &&
    !referencesIn(prompt).some((each) => /^item(\.|$)/.test(each));
  const variables = Object.entries(checking?.env ?? {}).filter(([name]) => checking?.command.includes(name));
  const parts = [
    typeof prompt === "function" ? requireSync("prompt", prompt(scope)) : fillText(prompt, scope),
    isItemUnsaid && `Your item: ${valueAsText(scope.item)}`,
    ...variables.map(([name, value]) => `In the check, ${name} is ${JSON.stringify(value)}.`),
  ];
  return { kind: "agent", message: parts.filter(Boolean).join("\n\n"), check: checking, reports };
}
