/** Agents and other background work in one shape, for lists and progress displays. */
import type { EventSource } from "./events.ts";
import type { Status } from "./result.ts";
import { type Agent, activityOf, type State, statusOf, type Task } from "./state.ts";
import { brief } from "./text.ts";

/** The status of a task, or of an agent seen as one. */
export type TaskStatus = "pending" | "running" | "completed" | "failed" | "killed";

/** A task's status and progress. */
export interface TaskInfo {
  id: string;
  kind: string;
  /** For an agent. */
  path?: string;
  description: string;
  owner: string;
  /** The tool call that started it. */
  call?: string;
  status: TaskStatus;
  started: number;
  ended?: number;
  /** While the session was suspended, or the agent waited for an approval. */
  paused_ms: number;
  /** Lists leave out an agent's, which is written only on request. */
  output_file?: string;
  tokens: number;
  tool_calls: number;
  activity: string;
}

const AS_TASK: Record<Status, TaskStatus> = {
  pending_init: "pending",
  running: "running",
  completed: "completed",
  errored: "failed",
  interrupted: "killed",
  shutdown: "killed",
};

export function agentAsTask(agent: Agent, state: State, journal: EventSource): TaskInfo {
  const { path, spec, pending, lastTask } = agent;
  return {
    id: spec.id,
    kind: agent.kind ?? "local_agent",
    path,
    description: lastTask ? brief(journal.event<"mail">(lastTask).body) : "",
    owner: spec.owner,
    call: spec.call,
    status: AS_TASK[statusOf(agent, state)],
    started: agent.started,
    ended: pending ? undefined : agent.lastActive,
    paused_ms: agent.pausedMs,
    tokens: agent.subtree.tokens,
    tool_calls: agent.toolCalls,
    activity: activityOf(agent, state),
  };
}

export function jobAsTask(task: Task, state: State, output_file: string): TaskInfo {
  const { id, kind, description, owner, call, status, started, ended, pausedMs, spend } = task;
  return {
    id,
    kind,
    description,
    owner,
    call,
    status,
    started,
    ended,
    output_file,
    paused_ms: pausedMs,
    tokens: spend.tokens,
    tool_calls: 0,
    activity: status === "running" ? (state.suspended ? "suspended" : (task.activity ?? status)) : status,
  };
}
