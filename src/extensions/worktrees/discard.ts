import type { Environment } from "../../core/shell.ts";
import type { State } from "../../core/state.ts";
import { plannedWorktreesOf } from "./state.ts";
import type { WorkLocation } from "./worktree.ts";

/** Work that wasn't merged, and so outlasts its session. */
export type KeptWork = WorkLocation & { folder: string };

/** Removes a closed session's worktrees. Returns the unmerged work that it kept, by agent. */
export async function discardWorktrees(state: State, home: string, env: Environment): Promise<Map<string, KeptWork>> {
  const kept = new Map<string, KeptWork>();
  const agents = [...state.agents.values()].reverse();
  const owned = agents.flatMap(({ path, spec: { worktree } }) => (worktree ? [{ path, worktree }] : []));
  const planned = [...plannedWorktreesOf(state).values()].map((worktree) => ({ path: worktree.folder, worktree }));
  if (owned.length + planned.length === 0) return kept;
  const { Worktrees } = await import("./worktrees.ts");
  await using worktrees = new Worktrees({ home, env });
  for (const { path, worktree } of [...owned, ...planned]) {
    const location = await worktrees.discard(worktree);
    if (location.branch || location.kept) kept.set(path, { ...location, folder: worktree.folder });
  }
  return kept;
}
