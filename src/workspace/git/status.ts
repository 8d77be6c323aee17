/** A quick look at the user's checkout. It runs outside the sandbox, so it runs no program that git's config names. */
import type { GitStatus } from "../../core/environment.ts";
import type { Environment } from "../../core/shell.ts";
import { Git } from "./git.ts";
import { readable } from "./paths.ts";

/** A model request waits for this, and git can be slow: it reads every file whose time has changed. */
const TIME_LIMIT_MS = 500;

/** A submodule has a config of its own, and looking for renames can download files. */
const STATUS = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames", "."];

/** Resolves with undefined where git is missing or refuses the repository. */
export async function gitStatusOf(folder: string, env: Environment): Promise<GitStatus | undefined> {
  // With no protocol allowed, a partial clone can't start a transport to fetch what it lacks.
  const git = Git.from(env).at(folder, { GIT_ALLOW_PROTOCOL: "" });
  const [head, uncommitted] = await Promise.all([
    git.run(["branch", "--show-current"]).catch(() => undefined),
    hasChanges(git).catch(() => undefined),
  ]);
  return head === undefined ? undefined : { branch: readable(head) || undefined, uncommitted };
}

async function hasChanges(git: Git): Promise<boolean | undefined> {
  const keys = [...(await git.config(String.raw`^filter\.`)).keys()];
  // An empty value switches a filter off, but only a plain name is sure to reach git as it is.
  if (!keys.every((key) => /^[\w.-]+$/.test(key))) return undefined;
  const settings = keys.map((key) => `${key}=`);
  return (await git.run(STATUS, { settings, signal: AbortSignal.timeout(TIME_LIMIT_MS) })) !== "";
}
