/** A workflow's graph: where its nodes go, and how they stand. */
import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Event } from "../../../core/events.ts";
import { type Agent, callKey } from "../../../core/state.ts";
import type { NodeStatus, WorkflowState } from "../../../core/workflow.ts";
import type { Moment } from "./moment.ts";

export type Plan = Event<"workflow_planned">["body"];

export const NODE = { width: 148, height: 42 };

/** Past these, laying a graph out takes seconds. Its nodes are then set in a grid, in their order, without edges. */
export const MOST = { nodes: 500, edges: 1500 };

export interface Layout {
  width: number;
  height: number;
  /** The middle of each node. */
  places: Map<string, Point>;
  edges: { from: string; to: string; points: Point[] }[];
  isGrid?: boolean;
}

export type Standing = NodeStatus | "pending" | "queued" | "running" | "suspended";

/** A node, or one element of a `for_each`. */
export interface Unit {
  name: string;
  standing: Standing;
  agent?: Agent;
  /** The `node_ended` event. */
  ended?: number;
}

export function layOut(plan: Plan): Layout {
  const links = plan.flatMap(({ name, after }) => after.map((from) => ({ from, to: name })));
  if (plan.length > MOST.nodes || links.length > MOST.edges || links.length === 0) return grid(plan, links.length > 0);
  // Cheaper than the default ranker, which the order of a workflow's needs makes needless.
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 12, edgesep: 6, ranksep: 44, ranker: "tight-tree" });
  for (const { name } of plan) graph.setNode(`#${name}`, { ...NODE });
  for (const { from, to } of links) graph.setEdge(`#${from}`, `#${to}`, {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    ...{ width, height, places: new Map(plan.map(({ name }) => [name, graph.node(`#${name}`)])) },
    edges: links.map((link) => ({ ...link, points: graph.edge(`#${link.from}`, `#${link.to}`).points })),
  };
}

function grid(plan: Plan, isGrid: boolean): Layout {
  const [across, down] = [NODE.width + 12, NODE.height + 12];
  const columns = Math.ceil(Math.sqrt(plan.length / 3));
  const place = (index: number) => ({
    x: ((index % columns) + 0.5) * across,
    y: (Math.floor(index / columns) + 0.5) * down,
  });
  const places = new Map(plan.map(({ name }, index) => [name, place(index)]));
  return { width: columns * across, height: Math.ceil(plan.length / columns) * down, places, edges: [], isGrid };
}

/** By the name of their node. A node with none is pending. */
export function unitsOf({ state, nodeCalls }: Moment, { id, nodes, ended }: WorkflowState): Map<string, Unit[]> {
  const owner = state.tasks.get(id)?.owner ?? "";
  const units = nodes.values().map((event): Unit => {
    const name = event.node;
    const agent = state.agentsByCall.get(callKey(owner, nodeCalls.get(callKey(event.workflow, name)) ?? ""));
    if (event.type === "node_ended") return { name, agent, standing: event.status, ended: event.seq };
    if (state.suspended || ended) return { name, agent, standing: "suspended" };
    return { name, agent, standing: agent && !agent.begun ? "queued" : "running" };
  });
  return Map.groupBy(units, ({ name }) => name.replace(/\[\d+\]$/, ""));
}

/** Its own if it has ended, and otherwise what its elements add up to. */
export function standingOf(name: string, units: Unit[] = []): Standing {
  const own = units.find((unit) => unit.name === name);
  if (own || units.length === 0) return own?.standing ?? "pending";
  return units.some(({ standing }) => standing === "suspended") ? "suspended" : "running";
}
