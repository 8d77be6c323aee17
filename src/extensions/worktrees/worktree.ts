import type { Workspace } from "../../core/authority.ts";

export interface GitWorktree {
  kind: "git";
  folder: string;
  workspace: Workspace;
  /** Exists only while it holds work. */
  branch: string;
  /** Names its bookkeeping in the repository. */
  id: string;
  /** The git folder that all worktrees of the repository share. */
  repository: string;
  /** Checkouts that can supply its ignored files: its parent's, then those of the parent's ancestors. */
  sources: string[];
}

/** Made by the user's own command, so never merged or removed. */
export interface CustomWorktree {
  kind: "custom";
  folder: string;
  workspace: Workspace;
  branch?: undefined;
}

export type Worktree = GitWorktree | CustomWorktree;

/** Where a worktree's work is once its agent has ended. */
export interface WorkLocation {
  /** Where the unmerged work is, if there is any. */
  branch?: string;
  diffstat?: string;
  files: string[];
  /** The folder is still there. */
  kept: boolean;
  /** Why the folder may hold more than the branch does. */
  doubt?: string;
}

/** Where a merge is: waiting for its turn, taking in the parent's files, being checked, or writing the parent's. */
export type MergeStep = "queued" | "combining" | "checking" | "applying";

/** `advice` tells the child how to resolve it. */
export interface Conflict {
  outcome: "conflict";
  files: string[];
  advice: string;
  /** The other side isn't the parent, but what the set-up command wrote. */
  cause?: "set-up";
}

export type MergeResult =
  /**
   * With `already`, there was nothing new, and the changes are those of the last merge. `edited` are the files in which
   * the parent has changed the same lines since. With `install`, the child installed packages that the parent lacks.
   */
  | ({ outcome: "merged"; already?: true; edited?: string[]; install?: true } & { files: string[]; diffstat: string })
  | Conflict
  | { outcome: "check_failed"; output: string };
