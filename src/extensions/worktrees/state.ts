/**
 * The events of worktrees and merges, and where an agent's work is now. A result says where it was when the agent
 * ended, and a later merge or undo amends that.
 */
import type { EventHeader } from "../../core/events.ts";
import { type CheckOverride, OUTCOMES, type ResultFacts, type StopReason } from "../../core/result.ts";
import { type Agent, type State, stateSlice } from "../../core/state.ts";
import type { MergeStep, Worktree } from "./worktree.ts";

export interface WorktreeTypes {
  events: WorktreeEvents;
  spec: {
    worktree?: Worktree;
    /** Its work is merged when it is done. */
    merge?: boolean;
  };
  agent: {
    /** A merge of its work is under way. */
    merging?: boolean;
    /** The commit of its last merge, unless that was undone. */
    lastMerge?: string;
    /** Present if it has a worktree and a result. */
    work?: Work;
  };
  pending: {
    /** A merge was asked for after it was spawned. */
    merge?: boolean;
    /** That merge's check, in place of its own. */
    check?: string;
  };
}

interface WorktreeEvents {
  /** It is about to be made for a spawn, so it can be found if the process dies before that is recorded. */
  worktree_planned: { worktree: Worktree };
  /** A merge of this agent's work has got this far. `holder` is another process that it waits for. No step: it ended unmerged. */
  merge_step: { step?: MergeStep; holder?: number };
  /** Work from the worktree of `child` entered this agent's workspace, or left it again. */
  merged: {
    child: string;
    files: string[];
    undone?: boolean;
    byHost?: boolean;
    commit?: string;
    check?: CheckOverride;
  };
}

/** The work of an agent's last result. */
interface Work extends Pick<ResultFacts, "merged" | "branch" | "doubt" | "stop_reason"> {
  /** The `agent_result` event. */
  result: number;
}

/** These say only that finished work wasn't accepted, so they no longer hold once it is merged. */
const REJECTIONS: StopReason[] = ["check_failed", "merge_conflict"];

const ACCEPTED = { stop_reason: "done", ...OUTCOMES.done, error: undefined } as const;

/** By folder, the worktrees that no spawn has taken yet. */
export const plannedWorktreesOf = stateSlice(() => new Map<string, Worktree>());

export function foldWorktrees(state: State, event: EventHeader): void {
  const agent = state.agents.get(event.agent);
  if (!agent) return;
  const { spec, pending } = agent;
  if (event.type === "worktree_planned") plannedWorktreesOf(state).set(event.worktree.folder, event.worktree);
  if (event.type === "merged") {
    for (const file of event.files) pending?.files.add(file);
    applyMerge(state, event);
  }
  if (!spec.worktree) return;
  switch (event.type) {
    case "spawned":
      plannedWorktreesOf(state).delete(spec.worktree.folder);
      agent.resultFacts = { branch: spec.worktree.branch };
      break;
    case "merge_step":
      setMerging(agent, event);
      break;
    case "mail":
      if (pending && event.merge) Object.assign(pending, { merge: true, check: event.check });
      // A crash can leave a merge without an end, so this and the next two cases clear it.
      if (event.kind === "task" && pending?.seq === event.seq) setMerging(agent);
      break;
    case "turn_ended":
      setMerging(agent);
      break;
    case "agent_result": {
      setMerging(agent);
      const { seq, stop_reason, merged, branch, doubt } = event;
      if (agent.lastResult === seq) setWork(agent, { result: seq, stop_reason, merged, branch, doubt });
      break;
    }
  }
}

function applyMerge(state: State, { child: path, undone, commit, check }: EventHeader<"merged">): void {
  const child = state.agents.get(path);
  if (!child) return;
  setMerging(child);
  child.lastMerge = commit;
  // A child that is at work reports the merge in its next result.
  if (!child.work || (child.pending && !child.pending.onlyCompacts)) return;
  const { result, stop_reason, doubt } = child.work;
  const now = { merged: !undone || undefined, branch: undone ? child.spec.worktree?.branch : undefined };
  const wasRejected = REJECTIONS.includes(stop_reason);
  setWork(child, { ...child.work, ...now });
  state.amendments.set(result, {
    ...now,
    check,
    ...(!doubt && { worktree: undefined }),
    ...(wasRejected && !undone && ACCEPTED),
  });
  if (wasRejected && child.lastStop !== "stopped") child.lastStop = undone ? stop_reason : "done";
}

/** The `agent_result` event whose outcome a merge or an undo has just changed, if it has changed one. */
export function resultReversedBy(state: State, { child }: EventHeader<"merged">): number | undefined {
  const { work, pending } = state.agents.get(child) ?? {};
  const isIdle = !pending || pending.onlyCompacts;
  return work && isIdle && REJECTIONS.includes(work.stop_reason) ? work.result : undefined;
}

function setMerging(agent: Agent, progress?: EventHeader<"merge_step">): void {
  agent.merging = progress?.step && true;
  agent.activity = progress?.step && describeMergeStep(progress);
}

function setWork(agent: Agent, work: Work): void {
  agent.work = work;
  agent.remark = work.merged ? "merged" : work.branch && `left its work on ${work.branch}`;
}

export function describeMergeStep({ step, holder }: WorktreeEvents["merge_step"]): string {
  if (holder) return `waiting to merge, behind another session's merge (process ${holder})`;
  return step === "queued" ? "waiting to merge" : step === "checking" ? "being checked" : "being merged";
}
