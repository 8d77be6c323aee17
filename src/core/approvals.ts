/** What requests for approval and their answers add up to. A request lasts as long as the work that made it. */
import type { EventHeader } from "./events.ts";
import type { Approval, State, Task } from "./state.ts";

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
      break;
    }
    case "tool_finished":
      drop(state, event.agent, (approval) => approval.call === event.call);
      break;
    case "agent_result":
      drop(state, event.agent, () => true);
      break;
    case "task_ended": {
      const task = state.tasks.get(event.id);
      if (task) drop(state, event.agent, (approval) => isFor(task, approval));
      break;
    }
  }
}

/** A task outlives the call that started it, and the root's outlives its result. */
function drop({ approvals, runningTasks }: State, agent: string, isOver: (approval: Approval) => boolean): void {
  for (const approval of approvals.values()) {
    if (approval.agent !== agent || !isOver(approval)) continue;
    if (!runningTasks.values().some((task) => isFor(task, approval))) approvals.delete(approval.id);
  }
}

/** A job asks under the id of the call that started it, and a workflow's node under its task's id and its own name. */
function isFor({ id, owner, call }: Task, approval: Approval): boolean {
  return owner === approval.agent && (approval.call === call || approval.call.startsWith(`${id} `));
}
