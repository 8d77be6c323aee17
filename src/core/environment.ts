/** When and where an agent works. It comes in a message, so that all agents of a role can share a cached prompt. */
import type { Workspace } from "./authority.ts";

export interface GitStatus {
  /** Absent while HEAD is detached. */
  branch?: string;
  /** Absent if git couldn't say, or not in time. */
  uncommitted?: boolean;
}

export function describeEnvironment(now: number, workspace?: Workspace, git?: GitStatus): string {
  const lines = [`Today is ${localDate(now)}.`, workspace && describeFolder(workspace), git && describeGit(git)];
  return lines.filter(Boolean).join("\n");
}

function localDate(now: number): string {
  return new Date(now - new Date(now).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** A worktree's own folder is not named, since its commands may see the files at another path. */
function describeFolder({ root, origin }: Workspace): string {
  if (!origin) return `Your working folder is ${root}.`;
  return `Your working folder is a copy of ${origin}. Use relative paths. A path under ${origin} means the same file in your copy.`;
}

function describeGit({ branch, uncommitted }: GitStatus): string {
  const head = branch ? `Git is on the branch ${branch}` : "Git is on no branch (a detached HEAD)";
  if (uncommitted === false) return `${head}, with nothing uncommitted.`;
  return `${head}, ${uncommitted ? "with" : "and there may be"} uncommitted changes. Keep those that aren't yours.`;
}
