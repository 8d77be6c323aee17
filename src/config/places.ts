/** Where a session works, where its data is, and which project it belongs to. */
import { basename, dirname, relative, resolve } from "node:path";
import envPaths from "env-paths";
import type { Project } from "../core/events.ts";
import type { Environment } from "../core/shell.ts";
import { projectFolders } from "../roles/files.ts";
import { realPath } from "../workspace/files/paths.ts";
import { gitFoldersOf } from "../workspace/git/folders.ts";

/** Where a session works, and where its data is. */
export interface Places {
  /** The data folder. By default `COVEY_HOME`, or else the platform's. */
  home?: string;
  /** The workspace. By default the current folder, or that of the session that is reopened. */
  cwd?: string;
  /** The source of keys and `COVEY_*` settings, and the environment of commands. By default the process's. */
  env?: Environment;
}

export function homeOf({ home, env = process.env }: Places): string {
  return realPath(resolve(home ?? (env.COVEY_HOME || envPaths("covey", { suffix: "" }).data)));
}

/** A worktree counts as the repository that it belongs to. A submodule is a project of its own. */
export function projectOf(cwd: string): Project {
  const top = projectFolders(cwd).at(-1) ?? cwd;
  const [shared, worktree] = gitFoldersOf(top);
  // A bare repository has no checkout, and shares its parent folder with strangers.
  const root = shared && worktree ? (basename(shared) === ".git" ? dirname(shared) : shared) : top;
  return { root, folder: relative(top, cwd) };
}
