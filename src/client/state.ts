/** A session's state and events, with the functions that read them. Nothing here needs Node, so a page can import it. */
export type { MailEvent } from "../core/envelope.ts";
export { messageOf, Refusal } from "../core/errors.ts";
export type { Decision, Delta, Event, EventHeader, EventType, Suspension } from "../core/events.ts";
export { fold } from "../core/fold.ts";
export { walk } from "../core/graph.ts";
export { type Address, depthOf, HOST, ROOT } from "../core/paths.ts";
export {
  type Agent,
  type Approval,
  approvalOf,
  callKey,
  childByCall,
  crashOf,
  isQuiet,
  lineOf,
  openApprovals,
  State,
  statusOf,
  type Task,
  totalOf,
  unreadOf,
} from "../core/state.ts";
export { noUsage, type Usage } from "../core/usage.ts";
export { ITEM_STATUSES, type Item, type ItemStatus } from "../extensions/teams/state.ts";
export type { WorkflowState } from "../extensions/workflows/state.ts";
export { afterMerges, whereaboutsOf } from "../extensions/worktrees/state.ts";
