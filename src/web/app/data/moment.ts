/** A session at one event: the runtime's own state, and what the views need beside it. */
import { callKey, type EventHeader, fold, State } from "../../../client/state.ts";
import { Timeline } from "./timeline.ts";

/** A call that changed files, or a merge. */
export type Change = (EventHeader<"tool_finished"> & { reply?: number }) | EventHeader<"merged">;

export class Moment {
  readonly state = new State();
  readonly timeline = new Timeline();
  readonly mail: EventHeader<"mail" | "agent_result">[] = [];
  readonly changes: Change[] = [];
  /** By workflow: the event that has its graph. */
  readonly plans = new Map<string, number>();
  /** By `callKey` of workflow and node: the call of its latest agent. */
  readonly nodeCalls = new Map<string, string>();
  /** How many events it has taken in. */
  count = 0;
  time = 0;

  apply(event: EventHeader): void {
    fold(this.state, event);
    this.timeline.apply(this.state, event);
    this.count++;
    this.time = event.time;
    switch (event.type) {
      case "mail":
      case "agent_result":
        this.mail.push(event);
        break;
      case "tool_finished":
        if (event.files?.some(({ changed }) => changed)) {
          this.changes.push({ ...event, reply: this.state.agents.get(event.agent)?.lastReply });
        }
        break;
      case "merged":
        this.changes.push(event);
        break;
      case "workflow_planned":
        this.plans.set(event.id, event.seq);
        break;
      case "node_started":
        if (event.call) this.nodeCalls.set(callKey(event.workflow, event.node), event.call);
        break;
    }
  }
}
