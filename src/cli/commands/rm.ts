import { removeSession } from "../../index.ts";
import { findSession } from "../../session/stored.ts";
import { print } from "../output.ts";

export async function rm(names: string[]): Promise<void> {
  // All are looked up first, so that a typo removes nothing and `last` means one session.
  for (const id of new Set(names.map((name) => findSession(name).id))) {
    const kept = await removeSession(id);
    print(`Removed ${id}.`);
    for (const [path, { branch, diffstat, kept: hasFolder, folder, doubt }] of kept) {
      if (branch) print(`Kept the branch ${branch}, with the unmerged work of ${path}: ${diffstat}`);
      if (hasFolder) print(`Kept the worktree of ${path} at ${folder}${doubt ? `: ${doubt}` : ""}.`);
    }
  }
}
