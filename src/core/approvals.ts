/** The part of the fold about approvals. A request stays in the state as long as the call or task that made it. */

import type { ApprovalRequest, Decision, EventHeader } from "./events.ts";
import { HOST } from "./paths.ts";
import type { Approval, State, Task } from "./state.ts";

/** A request for approval, as `approve` gets it. */
export interface Question extends ApprovalRequest {
  /** The asking agent's path. */
  agent: string;
  /** The call's arguments. */
  input: unknown;
  /** Aborts once the answer is no longer needed. */
  signal: AbortSignal;
}

/** Called for each question as it comes up. With nothing returned, the question stays open for `session.decide`. */
export type Approver = (question: Question) => Decision | undefined | Promise<Decision | undefined>;

export function foldApprovals(state: State, event: EventHeader): void {
  switch (event.type) {
    case "approval_requested": {
      const { type: _type, body: _body, ...approval } = { body: undefined, ...event };
      state.approvals.set(event.id, approval);
      break;
    }
    case "approval_decided": {
      const approval = state.approvals.get(event.id);
      const asker = state.agents.get(event.agent);
      if (!approval || !asker) break;
      approval.decision = { verdict: event.verdict, reason: event.reason };
      if (event.verdict === "session") state.granted.push(...approval.rules);
      // An agent's last activity is its last step or its last decision, so no wait counts twice.
      if (!state.suspended) asker.pausedMs += event.time - Math.max(approval.time, asker.lastActive, state.resumedAt);
      asker.lastActive = event.time;
      if (isHosts(approval)) state.approvals.delete(event.id);
      break;
    }
    case "opened":
      for (const approval of state.approvals.values()) if (isHosts(approval)) state.approvals.delete(approval.id);
      break;
    case "tool_finished":
      drop(state, event.agent, (approval) => approval.call === event.call);
      break;
    case "agent_result":
      drop(state, event.agent, (approval) => !isHosts(approval));
      break;
    case "task_ended": {
      const task = state.tasks.get(event.id);
      if (task) drop(state, event.agent, (approval) => isFor(task, approval));
      break;
    }
  }
}

/** Keeps the requests of running tasks, which can outlast the call that started them and the root's result. */
function drop({ approvals, runningTasks }: State, agent: string, isOver: (approval: Approval) => boolean): void {
  for (const approval of approvals.values()) {
    if (approval.agent !== agent || !isOver(approval)) continue;
    if (!runningTasks.values().some((task) => isFor(task, approval))) approvals.delete(approval.id);
  }
}

/** A task's request has as `call` either the call that started the task, or the task's id, a space and a name. */
function isFor({ id, owner, call }: Task, approval: Approval): boolean {
  return owner === approval.agent && (approval.call === call || approval.call.startsWith(`${id} `));
}

/** The host asks under its own name and a space. Its request lasts until it is decided, or its process ends. */
function isHosts({ call }: Approval): boolean {
  return call.startsWith(`${HOST} `);
}
