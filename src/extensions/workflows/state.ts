/**
 * What the journal says about workflows. The events of nodes have the workflow's task as their `agent`, so that
 * reading its owner's history costs nothing for them.
 */
import type { EventHeader } from "../../core/events.ts";
import type { Report, SpawnParams } from "../../core/spawn.ts";
import { type RunState, type State, stateSlice } from "../../core/state.ts";
import { resultReversedBy } from "../worktrees/state.ts";

/** `unknown`: the end of the process cut it off, and it may have had its effect. */
export const NODE_STATUSES = ["completed", "failed", "partial", "unknown", "stopped", "skipped"] as const;
/** How a node ended. */
export type NodeStatus = (typeof NODE_STATUSES)[number];

interface NodeRef {
  /** The workflow's task. */
  workflow: string;
  /** An element of a `for_each` is named like `port[3]`. */
  node: string;
}

export interface Attempt {
  /** From 0. */
  attempt: number;
  /** Finds its agent again after a crash. */
  call?: string;
  /** Tokens that earlier attempts used. */
  spent?: number;
}

export interface WorkflowTypes {
  events: WorkflowEvents;
}

interface WorkflowEvents {
  /** Comes again, with the same id, when a suspended workflow goes on from a file that was read anew. */
  workflow_started: {
    id: string;
    name: string;
    file?: string;
    guided?: boolean;
    budget?: number;
    /** The earlier task whose finished nodes it keeps. */
    continues?: string;
    /** A workflow with functions has no `definition`: only its program can supply that. */
    body: { definition?: unknown; inputs: Record<string, unknown> };
  };
  /** The graph, for drawing. A `command` is a shell command or a function. */
  workflow_planned: { id: string; body: { name: string; after: string[]; command?: boolean }[] };
  /** A `key` is a digest of all that a node's result depends on. */
  node_started: NodeRef &
    Attempt & {
      key: string;
      /** How the attempt before it ended, which its agent is told. */
      body?: Report;
    };
  node_ended: NodeRef & {
    key: string;
    status: NodeStatus;
    /** The `agent_result` event that has its text and output. */
    result?: number;
    /** How many nodes have ended, and how many there are as far as is known. */
    progress?: [ended: number, total: number];
    /** With no `text`, the output is the text. */
    body: { text?: string; output?: unknown };
  };
  /** A coordinator started a node. With `needs`, it added it. */
  node_chosen: NodeRef & { needs?: string[]; body: SpawnParams };
}

/** A workflow, as the state has it. */
export interface WorkflowState {
  id: string;
  name: string;
  file?: string;
  guided?: boolean;
  /** A model started it, so its agents count against `--max-agents`. */
  byModel: boolean;
  run: RunState;
  /** Its `workflow_started` and `task_ended` events. */
  started: number;
  ended?: number;
  /** The user marked a node as done or to rerun after the workflow ended. */
  reopened?: boolean;
  /** The latest event of each node. */
  nodes: Map<string, EventHeader<"node_started" | "node_ended">>;
  chosen: Map<string, EventHeader<"node_chosen">>;
}

/** The workflows of a session's state, by task id. */
export const workflowsOf = stateSlice(() => new Map<string, WorkflowState>());

export function foldWorkflow(state: State, event: EventHeader): void {
  const workflows = workflowsOf(state);
  switch (event.type) {
    case "workflow_started": {
      const { id, name, file, guided, continues = id } = event;
      const nodes = workflows.get(continues)?.nodes ?? new Map();
      const chosen = workflows.get(id)?.chosen ?? new Map();
      const task = state.tasks.get(id);
      const byModel = !task?.silent;
      workflows.set(id, { id, name, file, guided, byModel, nodes, chosen, run: state.run, started: event.seq });
      if (!task) break;
      task.budget = event.budget;
      task.endFacts = { workflow: name };
      // A guided workflow is the coordinator's job, whoever started it.
      task.hidden = task.silent && !guided;
      break;
    }
    case "node_started":
    case "node_ended": {
      const workflow = workflows.get(event.workflow);
      workflow?.nodes.set(event.node, event);
      if (workflow?.ended) workflow.reopened = true;
      break;
    }
    case "node_chosen": {
      const workflow = workflows.get(event.workflow);
      workflow?.chosen.set(event.node, event);
      if (event.needs && !workflow?.byModel) state.run.agents++;
      break;
    }
    case "task_ended": {
      const workflow = workflows.get(event.id);
      if (workflow) workflow.ended = event.seq;
      break;
    }
    case "spawned":
      if (workflows.get(event.spec.owner)?.byModel) state.run.agents++;
      break;
    case "merged": {
      const workflow = workflows.get(state.agents.get(event.child)?.spec.owner ?? "");
      const result = resultReversedBy(state, event);
      if (workflow && result) restateNode(workflow, result, event.undone ? "failed" : "completed");
      break;
    }
  }
}

/** Gives a new status to the node that ended with this `agent_result`, and to the `for_each` that it is part of. */
function restateNode({ nodes }: WorkflowState, result: number, status: "completed" | "failed"): void {
  const ended = [...nodes.values().filter((each) => each.type === "node_ended")];
  const own = ended.find((each) => each.result === result);
  if (!own) return;
  nodes.set(own.node, { ...own, status });
  const whole = ended.find(({ node }) => own.node.startsWith(`${node}[`));
  const others = ended.filter((each) => each !== own && each.node.startsWith(`${whole?.node}[`));
  if (whole && others.every((each) => each.status === "completed")) nodes.set(whole.node, { ...whole, status });
}
