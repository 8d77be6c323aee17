/**
 * Where an isolated agent's work is now. A result says where it was when the agent ended, and a later merge or undo
 * moves it. The stored result never changes, since it is also mail.
 */
import type { EventHeader } from "../../core/events.ts";
import { type Changes, OUTCOMES, type ResultFacts, type StopReason } from "../../core/result.ts";
import type { Agent, State } from "../../core/state.ts";
import { restateNode } from "../workflows/state.ts";

export type Whereabouts = Pick<Changes, "merged" | "branch" | "check">;

/** The work of an agent's last result. */
export interface Work extends Whereabouts {
  /** The `agent_result` event, and the reason that it gives. */
  result: number;
  stop_reason: StopReason;
}

/** These say only that finished work wasn't accepted, so they no longer hold once it is merged. */
const REJECTIONS: StopReason[] = ["check_failed", "merge_conflict"];

export function foldMerges(state: State, event: EventHeader): void {
  switch (event.type) {
    case "worktree_planned":
      state.plannedWorktrees.set(event.worktree.folder, event.worktree);
      break;
    case "spawned":
      if (event.spec.worktree) state.plannedWorktrees.delete(event.spec.worktree.folder);
      break;
    case "merge_step": {
      const agent = state.agents.get(event.agent);
      if (agent) agent.merging = event.step && { step: event.step, holder: event.holder };
      break;
    }
    case "merged":
      move(state, event);
      break;
    case "turn_ended":
    case "mail":
    case "agent_result": {
      const agent = state.agents.get(event.agent);
      if (!agent?.spec.worktree) break;
      // A crash leaves a merge with no end.
      if (event.type !== "mail" || (event.kind === "task" && agent.pending?.seq === event.seq))
        agent.merging = undefined;
      if (event.type !== "agent_result" || agent.lastResult !== event.seq) break;
      const { seq, stop_reason, merged, branch } = event;
      agent.work = { result: seq, stop_reason, merged, branch };
      break;
    }
  }
}

function move(state: State, { child: path, undone, commit, check }: EventHeader<"merged">): void {
  const child = state.agents.get(path);
  if (child) Object.assign(child, { merging: undefined, lastMerge: commit });
  // A child that is at work reports the merge in its next result.
  if (!child?.work || (child.pending && !child.pending.onlyCompacts)) return;
  const { result, stop_reason } = child.work;
  const now = { merged: !undone || undefined, branch: undone ? child.spec.worktree?.branch : undefined, check };
  Object.assign(child.work, now);
  state.moved.set(result, now);
  if (!REJECTIONS.includes(stop_reason)) return;
  if (child.lastStop !== "stopped") child.lastStop = undone ? stop_reason : "done";
  const workflow = state.workflows.get(child.spec.owner);
  if (workflow) restateNode(workflow, result, undone ? "failed" : "completed");
}

/** The result of event `seq`, brought up to date with any later merge or undo. */
export function afterMerges<Facts extends ResultFacts>(state: State, seq: number, facts: Facts): Facts {
  const now = state.moved.get(seq);
  if (!now) return facts;
  const moved = { ...facts, ...now, worktree: facts.doubt ? facts.worktree : undefined };
  const isAccepted = now.merged && REJECTIONS.includes(facts.stop_reason);
  return isAccepted ? { ...moved, stop_reason: "done", ...OUTCOMES.done, error: undefined } : moved;
}

/** Where an idle agent's work is, in a few words. */
export function whereaboutsOf({ pending, work }: Agent): string | undefined {
  if (pending) return undefined;
  return work?.merged ? "merged" : work?.branch && `left its work on ${work.branch}`;
}
