import type { Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import { notice } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Merges } from "../worktrees/merges.ts";
import { type TeamState, teamOf } from "./state.ts";

/**
 * A worktree lacks what was done after it was made. The function that this returns brings it up to date, between an
 * agent's steps, if the agent has an item that builds on such work.
 */
export function catchUpForItems(tree: Tree, merges: Merges): (turn: Turn) => Promise<void> | undefined {
  // A restart forgets this, which costs one catch-up that finds nothing new.
  const caughtUp = new WeakMap<Agent, number>();
  const update = async ({ agent, signal }: Turn, needed: number) => {
    const advice = await merges.catchUp(agent, signal);
    signal.throwIfAborted();
    caughtUp.set(agent, needed);
    if (advice)
      notice(tree, agent, `The latest files came into your worktree for your item, with conflicts.\n${advice}`);
  };
  return (turn) => {
    const { agent } = turn;
    const needed = agent.spec.worktree?.kind === "git" ? neededBy(teamOf(tree.state), agent.path) : 0;
    return needed > (caughtUp.get(agent) ?? 0) ? update(turn, needed) : undefined;
  };
}

/** The latest event whose files the agent needs. An offer counts, since the agent may claim and start in one step. */
function neededBy({ held, offers }: TeamState, path: string): number {
  let needed = offers.get(path) ?? 0;
  for (const { blockedBy } of held.get(path) ?? []) {
    for (const { finished = 0 } of blockedBy) needed = Math.max(needed, finished);
  }
  return needed;
}
