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

/**
 * Whether a worktree is mounted at the checkout's path is known only once it has its folder, which may be after this.
 * So the agent is told how to see which it is.
 */
function describeFolder({ root, origin }: Workspace): string {
  if (!origin) return `Your working folder is ${root}.`;
  return `Your working folder is a copy of ${origin}. Use relative paths. Unless \`pwd\` shows that same path, a command that names it may reach the user's own files, which you must leave alone.`;
}

function describeGit({ branch, uncommitted }: GitStatus): string {
  const head = branch ? `Git is on the branch ${branch}` : "Git is on no branch (a detached HEAD)";
  if (uncommitted === false) return `${head}, with nothing uncommitted.`;
  return `${head}, ${uncommitted ? "with" : "and there may be"} uncommitted changes. Keep those that aren't yours.`;
}
