/** What displays say about a session as a whole. */
import type { AgentSpec, EventHeader } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import type { Status } from "../core/result.ts";
import { isQuiet, type State, statusOf } from "../core/state.ts";
import { brief } from "../core/text.ts";
import type { Usage } from "../core/usage.ts";
import { workflowsOf } from "../extensions/workflows/state.ts";
import { type DisplayStatus, resultDisplayStatus } from "./status.ts";

/** A session in a list, as `covey ls --json` prints it. */
export interface SessionRow {
  id: string;
  status: Status | "unreadable";
  /** It completed, but a limit cut its answer short. */
  partial?: true;
  live?: boolean;
  updated?: string;
  agents?: number;
  usage?: Usage;
  cwd?: string;
  prompt?: string;
  error?: string;
}

const AS_AGENT = { running: "running", completed: "completed", failed: "errored", killed: "shutdown" } as const;

type SessionStatus = Pick<SessionRow, "status" | "partial">;

export function sessionStatusOf(state: State): SessionStatus {
  if (!isQuiet(state)) return { status: state.suspended ? "interrupted" : "running" };
  const root = state.agents.get(ROOT);
  // A workflow that the user runs never wakes the root, whose last result may be an earlier run's.
  const workflows = [...workflowsOf(state).values()].filter(({ run, byModel }) => run === state.run && !byModel);
  const failure = workflows.map(({ id }) => state.tasks.get(id)).find((task) => task?.status !== "completed");
  if (!failure && root?.lastStop && workflows.every(({ started }) => started < (root.lastResult ?? 0))) {
    return { status: statusOf(root, state), partial: resultDisplayStatus(root.lastStop) === "partial" || undefined };
  }
  const task = failure ?? [...state.tasks.values()].findLast(({ service }) => !service);
  return { status: task ? AS_AGENT[task.status] : "pending_init" };
}

export function sessionDisplayStatus({ status, partial }: SessionStatus): DisplayStatus {
  if (partial) return "partial";
  return status === "pending_init" ? "idle" : status;
}

/** A session's work begins with the first such event, which gives it its title. */
export function isStart(header: EventHeader): header is EventHeader<"mail" | "task_started"> {
  return header.type === "mail" ? header.kind !== "notice" : header.type === "task_started" && !header.service;
}

export function titleOf(start: { type: "mail"; body: string } | EventHeader<"task_started">): string {
  return brief(start.type === "mail" ? start.body : start.description, 200);
}

/** How to go on with a session. One whose root is another program resumes only in that program. */
export function howToResume(id: string, root?: AgentSpec): string {
  return root?.outside
    ? `Go on with it in Pi, or with \`covey mcp --resume ${id}\`.`
    : `\`covey resume ${id}\` goes on.`;
}
