/** Where git keeps a workspace's repository. Nothing here runs git, since every session asks at its start. */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readOrEmpty } from "../files/entries.ts";
import { below, realPath } from "../files/paths.ts";

const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply/applying": "am",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
};

export interface Repository {
  /** The folder that has the `.git`. */
  top: string;
  /** The git folder of this working tree, and the one that all working trees share. They may be the same. */
  own: string;
  shared: string;
}

export function repositoryAt(top: string): Repository | undefined {
  const entry = join(top, ".git");
  const stats = statSync(entry, { throwIfNoEntry: false });
  if (!stats) return top === dirname(top) ? undefined : repositoryAt(dirname(top));
  const own = realPath(stats.isDirectory() ? entry : resolve(top, readOrEmpty(entry).replace("gitdir:", "").trim()));
  return { top, own, shared: basename(dirname(own)) === "worktrees" ? resolve(own, "../..") : own };
}

/** What git must write outside `root` to commit there: from a subfolder, a submodule or a worktree of the user's. */
export function gitFoldersOf(root: string): string[] {
  const repository = repositoryAt(root);
  if (!repository || below(root, repository.own) || !linksBack(repository)) return [];
  return [...new Set([repository.shared, repository.own])];
}

/** The operation in progress, such as a rebase, in the working tree that has this git folder. */
export function operationIn(folder: string): string | undefined {
  return Object.entries(OPERATIONS).find(([file]) => existsSync(join(folder, file)))?.[1];
}

/** The values of a key, in any section of a git config file. */
export function configValues(file: string, key: string): string[] {
  const lines = readOrEmpty(file).matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?([^"#;\\r\\n]+)`, "gim"));
  return [...lines].map(([, value = ""]) => value.trim()).filter(Boolean);
}

/** Anyone can write a `.git` file, so it counts only if the repository names this working tree in return. */
function linksBack({ top, own, shared }: Repository): boolean {
  const entry = join(top, ".git");
  if (statSync(entry).isDirectory()) return true;
  if (!readOrEmpty(join(shared, "HEAD"))) return false;
  if (own !== shared) return resolve(own, readOrEmpty(join(own, "gitdir")).trim()) === entry;
  const isSubmodule = !below(top, own) && own.includes("/.git/modules/");
  return isSubmodule && configValues(join(own, "config"), "worktree").some((path) => resolve(own, path) === top);
}
