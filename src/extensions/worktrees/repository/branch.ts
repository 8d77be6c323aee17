/** The branch that shows a worktree's unmerged work. It is in the user's repository, where they may take it over. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { entryAt, readable } from "../../../workspace/git/paths.ts";
import type { Refs, Site } from "../site.ts";

export interface Branch {
  name: string;
  tip?: string;
  /** The working tree that has it checked out. */
  checkout?: string;
}

/** The worktree's branch, and the `-next` branch that is used while the user has taken over the first. */
export async function branchesOf({ git, worktree }: Site): Promise<[Branch, Branch]> {
  const names = [worktree.branch, `${worktree.branch}-next`] as const;
  const format = "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)";
  const lines = readable(await git.run(["for-each-ref", format, ...names.map((name) => `refs/heads/${name}`)]));
  const find = (name: string): Branch => {
    const [, , tip, checkout] = lines.matchAll(/^(\S+) (\S+) (.*)$/gm).find(([, each]) => each === name) ?? [];
    return {
      name,
      tip,
      checkout: checkout || (tip && isRebased(worktree.repository, name) ? worktree.repository : undefined),
    };
  };
  return [find(names[0]), find(names[1])];
}

/** Whether the user is rebasing the branch. HEAD is detached then, so git doesn't list it as checked out. */
function isRebased(repository: string, name: string): boolean {
  const file = join(repository, "rebase-merge/head-name");
  return entryAt(file) !== undefined && readFileSync(file, "utf8").trim() === `refs/heads/${name}`;
}

/** Whether it has commits that the worktree doesn't. */
export async function isAhead({ git }: Site, { tip }: Branch, { saved, published }: Refs): Promise<boolean> {
  if (!tip || tip === saved || tip === published) return false;
  return (await git.run(["rev-list", "-1", tip, `^${saved}`])) !== "";
}

/**
 * Points a branch at the unmerged work, and returns its name. If there is no such work, deletes the branches unless the
 * user has taken them over.
 */
export async function publish(site: Site, refs: Refs): Promise<string | undefined> {
  const branches = await branchesOf(site);
  const isFree = async (branch: Branch) => !branch.checkout && !(await isAhead(site, branch, refs));
  const hasWork = refs.saved !== refs.base;
  for (const [index, branch] of branches.entries()) {
    const { name, tip = "" } = branch;
    const ref = `refs/heads/${name}`;
    if (hasWork && tip === refs.saved) return name;
    if (!(await isFree(branch))) continue;
    // With the old value, git refuses if the user has just moved it.
    if (hasWork) {
      const note: [string, string, string][] = index === 0 ? [["update", site.ref("published"), refs.saved]] : [];
      await site.write([tip ? ["update", ref, refs.saved, tip] : ["create", ref, refs.saved], ...note]);
      return name;
    }
    if (tip && !(index === 0 && refs.claimed)) await site.write([["delete", ref, tip]]);
  }
  return hasWork ? site.ref("saved") : undefined;
}
