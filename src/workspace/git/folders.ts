import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

/**
 * What git must write outside `root` to commit there: from a subfolder, or from a worktree that the user made.
 * It runs no git, since every session asks at its start.
 */
export function gitFoldersOf(root: string, folder = root): string[] {
  const entry = join(folder, ".git");
  const stats = statSync(entry, { throwIfNoEntry: false });
  if (!stats) return folder === dirname(folder) ? [] : gitFoldersOf(root, dirname(folder));
  if (stats.isDirectory()) return folder === root ? [] : [realpathSync(entry)];

  // Anyone can write a `.git` file, so it counts only if the repository names this worktree in return.
  const own = resolve(folder, readFileSync(entry, "utf8").replace("gitdir:", "").trim());
  const [backlink, shared] = [join(own, "gitdir"), resolve(own, "../..")];
  const isRegistered = existsSync(backlink) && resolve(own, readFileSync(backlink, "utf8").trim()) === entry;
  return isRegistered && basename(shared) === ".git" ? [realpathSync(shared)] : [];
}
