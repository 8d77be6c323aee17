/** What the faces say about a session as a whole. */
import type { Head } from "../events.ts";
import { ROOT } from "../paths.ts";
import type { Status } from "../result.ts";
import { isQuiet, type State, statusOf } from "../state.ts";
import { brief } from "../text.ts";
import { noUsage, type Usage } from "../usage.ts";
import type { Standing } from "./standing.ts";

/** A session in a list, as `covey ls --json` prints it. */
export interface SessionRow {
  id: string;
  status: Status | "unreadable";
  live?: boolean;
  updated?: string;
  agents?: number;
  usage?: Usage;
  cwd?: string;
  prompt?: string;
  error?: string;
}

const AS_AGENT = { running: "running", completed: "completed", failed: "errored", killed: "shutdown" } as const;

export function sessionStatusOf(state: State): Status {
  if (!isQuiet(state)) return state.suspended ? "interrupted" : "running";
  const root = state.agents.get(ROOT);
  if (root?.lastStop) return statusOf(root, state);
  // A workflow's run never wakes the root.
  const task = [...state.tasks.values()].at(-1);
  return task ? AS_AGENT[task.status] : "pending_init";
}

export function sessionStanding(status: SessionRow["status"]): Standing {
  return status === "pending_init" ? "idle" : status;
}

/** Through all its runs. */
export function totalOf(state: State): Usage {
  return state.agents.get(ROOT)?.subtree.usage ?? noUsage();
}

/** A session's work begins with the first such event, which gives it its title. */
export function isStart(head: Head): head is Head<"mail" | "task_started"> {
  return head.type === "mail" || head.type === "task_started";
}

export function titleOf(start: { type: "mail"; body: string } | Head<"task_started">): string {
  return brief(start.type === "mail" ? start.body : start.description, 200);
}
