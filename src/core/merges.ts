/**
 * Where an isolated agent's work is now. A result says where it was when the agent ended, and a later merge or undo
 * moves it. The stored result never changes, since it is also mail.
 */
import type { Head } from "./events.ts";
import { type Changes, OUTCOMES, type ResultFacts, type StopReason } from "./result.ts";
import type { Agent, State } from "./state.ts";
import { restateNode } from "./workflow.ts";

export type Whereabouts = Pick<Changes, "merged" | "branch">;

/** The work of an agent's last result. */
export interface Work extends Whereabouts {
  /** The `agent_result` event, and the reason that it gives. */
  result: number;
  stop_reason: StopReason;
}

/** These say only that finished work wasn't accepted, so they no longer hold once it is merged. */
const REJECTIONS: StopReason[] = ["check_failed", "merge_conflict"];

export function foldMerges(state: State, event: Head): void {
  if (event.type === "merged") move(state, event);
  if (event.type !== "agent_result") return;
  const { seq, stop_reason, merged, branch } = event;
  const agent = state.agents.get(event.agent);
  if (agent?.spec.worktree && agent.lastResult === seq) agent.work = { result: seq, stop_reason, merged, branch };
}

function move(state: State, { child: path, undone }: Head<"merged">): void {
  const child = state.agents.get(path);
  // A child that is at work reports the merge in its next result.
  if (!child?.work || (child.debt && !child.debt.onlyCompacts)) return;
  const { result, stop_reason } = child.work;
  const now = { merged: !undone || undefined, branch: undone ? child.spec.worktree?.branch : undefined };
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
export function whereaboutsOf({ debt, work }: Agent): string | undefined {
  if (debt) return undefined;
  return work?.merged ? "merged" : work?.branch && `left its work on ${work.branch}`;
}
