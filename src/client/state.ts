/** A session's state and events, with the functions that read them. Nothing here needs Node, so a page can import it. */
export type { MailEvent } from "../core/envelope.ts";
export { messageOf, Refusal } from "../core/errors.ts";
export type { Decision, Delta, Event, EventHeader, EventType, Suspension } from "../core/events.ts";
export { walk } from "../core/graph.ts";
export { type Address, depthOf, HOST, ROOT } from "../core/paths.ts";
export {
  type Agent,
  type Approval,
  amended,
  approvalOf,
  callKey,
  childByCall,
  crashOf,
  isQuiet,
  lineageOf,
  openApprovals,
  remarkOf,
  State,
  statusOf,
  type Task,
  totalOf,
  unreadOf,
} from "../core/state.ts";
export { noUsage, type Usage } from "../core/usage.ts";
export { fold } from "../extensions/fold.ts";
export { type BoardItemState, type BoardItemStatus, ITEM_STATUSES, teamOf } from "../extensions/teams/state.ts";
export { type WorkflowState, workflowsOf } from "../extensions/workflows/state.ts";
