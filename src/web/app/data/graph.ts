/** A workflow's graph: where its nodes go, and what status each has. */

import { Graph, layout, type Point } from "@dagrejs/dagre";
import { type Agent, callKey, childByCall, type Event, type WorkflowState, walk } from "../../../client/state.ts";
import { agentDisplayStatus, type DisplayStatus, nodeDisplayStatus } from "../../../display/status.ts";
import type { Moment } from "./moment.ts";

export type Plan = Event<"workflow_planned">["body"];

const ROOMY = { width: 148, height: 42, gap: 12 };
/** One line, for a graph that would be too tall to read. */
const DENSE = { width: 140, height: 18, gap: 3 };
const MOST_ROOMY_ROWS = 16;

/** An edge counts for each column that it crosses. Past these a layout takes seconds, so the nodes go in a grid. */
const MOST = { nodes: 500, edges: 1500 };

export interface Layout {
  width: number;
  height: number;
  node: { width: number; height: number };
  isDense: boolean;
  /** The middle of each node. */
  places: Map<string, Point>;
  edges: { from: string; to: string; points: Point[] }[];
  hidesEdges?: boolean;
}

/** A node, or one element of a `for_each`. */
export interface Unit {
  name: string;
  status: DisplayStatus;
  agent?: Agent;
  /** The `node_ended` event. */
  ended?: number;
}

export function layOut(plan: Plan): Layout {
  const columns = columnsOf(plan);
  const links = plan.flatMap(({ name: to, after }) =>
    after.map((from) => ({ from, to, minlen: (columns.get(to) ?? 1) - (columns.get(from) ?? 0) })),
  );
  const edges = links.reduce((sum, { minlen }) => sum + minlen, 0);
  if (plan.length > MOST.nodes || edges > MOST.edges || edges === 0) return grid(plan, edges > 0);
  const isDense = Map.groupBy(columns.values(), (column) => column)
    .values()
    .some(({ length }) => length > MOST_ROOMY_ROWS);
  const { gap, ...node } = isDense ? DENSE : ROOMY;
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: gap,
    edgesep: gap,
    ranksep: isDense ? 24 : 44,
    ranker: "longest-path",
  });
  // The prefix keeps a name such as `constructor` from meaning something to the library, which draws the last on top.
  for (const { name } of plan.toReversed()) graph.setNode(`#${name}`, { ...node });
  for (const { from, to, minlen } of links.toReversed()) graph.setEdge(`#${from}`, `#${to}`, { minlen });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    node,
    isDense,
    places: new Map(plan.map(({ name }) => [name, graph.node(`#${name}`)])),
    edges: links.map((link) => ({ ...link, points: graph.edge(`#${link.from}`, `#${link.to}`).points })),
  };
}

/** Each node is placed as far left as it can, so that a column holds what can start together. */
function columnsOf(plan: Plan): Map<string, number> {
  const needs = new Map(plan.map(({ name, after }) => [name, after]));
  const needsOf = (name: string) => needs.get(name) ?? [];
  const columns = new Map<string, number>();
  for (const name of walk(needs.keys(), needsOf).order) {
    columns.set(name, 1 + needsOf(name).reduce((last, need) => Math.max(last, columns.get(need) ?? 0), 0));
  }
  return columns;
}

function grid(plan: Plan, hidesEdges: boolean): Layout {
  const isDense = plan.length > MOST_ROOMY_ROWS * 3;
  const { gap, ...node } = isDense ? DENSE : ROOMY;
  const [across, down] = [node.width + gap, node.height + gap];
  const columns = Math.ceil(Math.sqrt((plan.length * down) / across));
  const place = (at: number) => ({ x: ((at % columns) + 0.5) * across, y: (Math.floor(at / columns) + 0.5) * down });
  const places = new Map(plan.map(({ name }, index) => [name, place(index)]));
  const height = Math.ceil(plan.length / columns) * down;
  return { width: columns * across, height, node, isDense, places, edges: [], hidesEdges };
}

/** By the name of their node. A node with none is pending. */
export function unitsOf({ state, nodeCalls }: Moment, workflow: WorkflowState): Map<string, Unit[]> {
  const owner = state.tasks.get(workflow.id)?.owner ?? "";
  const units = workflow.nodes.values().map((event): Unit => {
    const name = event.node;
    const agent = childByCall(state, owner, nodeCalls.get(callKey(event.workflow, name)) ?? "");
    const status = nodeDisplayStatus(event, workflow, state);
    if (event.type === "node_ended") return { name, agent, status, ended: event.seq };
    return { name, agent, status: agent?.pending ? agentDisplayStatus(agent, state) : status };
  });
  return Map.groupBy(units, ({ name }) => name.replace(/\[\d+\]$/, ""));
}

/** A node's own status if it has one, and otherwise what its elements add up to. */
export function overallStatusOf(name: string, units: Unit[] = []): DisplayStatus {
  const own = units.find((unit) => unit.name === name);
  if (own || units.length === 0) return own?.status ?? "pending";
  return units.some(({ status }) => status === "interrupted") ? "interrupted" : "running";
}
