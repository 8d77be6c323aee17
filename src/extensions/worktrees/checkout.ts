import type { Git } from "../../workspace/git/git.ts";
import type { Snapshot } from "../../workspace/git/snapshot.ts";

/** A folder of files under git: the user's own, or a worktree's. */
export interface Checkout {
  /** Runs at its top, and never reads settings that an agent could have written. */
  git: Git;
  /** Where this process reads and writes its files. For a worktree that may be its mount. */
  top: string;
  /** The folder that has its HEAD and index. */
  gitFolder: string;
  /** Files of the `known` trees count even where they are ignored. */
  snapshot(known?: string[]): Promise<Snapshot>;
  /** Which of these absent files a sparse checkout leaves out, so that nobody has deleted them. */
  leavesOut(paths: string[]): Promise<string[]>;
  /** Makes sure that git can read these files, and that they can be changed at `top`. */
  copyUp?(paths: string[]): Promise<void>;
  /** Takes what a set-up command wrote out of these files, so that a merge can change them. */
  revertSetUp?(paths: string[]): Promise<void>;
  /** Called with the files that a transfer is about to write. */
  markWritten?(paths: string[]): void;
}
