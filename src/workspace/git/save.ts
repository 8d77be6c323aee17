import { Refusal } from "../../core/errors.ts";
import { irreplaceable } from "./ignored.ts";
import { named } from "./paths.ts";
import type { Refs, Site } from "./site.ts";
import { snapshot } from "./snapshot.ts";
import { prepare } from "./transfer.ts";
import { combine, commit, commitIfChanged, sides } from "./trees.ts";

export interface Saved {
  refs: Refs;
  /** Why the commit isn't the child's whole, finished work. */
  obstacle?: string;
  /** Why the folder may hold more than the commit. */
  doubt?: string;
  /** The folder may have history that no branch of the user's could hold. */
  unique?: boolean;
}

export async function refsOf(site: Site): Promise<Refs> {
  const refs = await site.refs();
  if (!refs) throw new Refusal(`The worktree for ${site.worktree.branch} was discarded.`);
  return refs;
}

/** Commits the child's present files to its branch, on top of whatever it committed itself. */
export async function save(site: Site): Promise<Saved> {
  const { git, checkout, manifest, worktree, borrower } = site;
  const refs = await refsOf(site);
  if (!manifest) return { refs };
  if (refs.syncing) await finishSync(site, refs.syncing, refs.saved);

  const [state, { head, strays }] = await Promise.all([snapshot(checkout, [refs.base]), borrower.fetch(refs.saved)]);
  const parents =
    head && head !== refs.saved
      ? (await git.run(["merge-base", "--independent", refs.saved, head])).split("\n")
      : [refs.saved];
  let saved = await commitIfChanged(git, state.tree, parents, `Save the work of ${worktree.branch}`);

  const { operation } = borrower;
  let obstacle: string | undefined;
  if (operation) obstacle = `a git ${operation} is in progress`;
  else if (state.nested.length > 0) obstacle = `it holds another git repository: ${named(state.nested)}`;

  let doubt = obstacle;
  const outside = [...state.ignored, ...state.submodules, ...manifest.carried];
  if (state.damaged || !head) doubt ??= "git can't read its index or HEAD";
  else if (strays.length > 0) doubt ??= `it has other commits in ${named(strays)}`;
  else if (saved === refs.base && borrower.hasCommitted) doubt ??= "it made commits that only its reflog names";
  else if ((await irreplaceable(worktree.folder, outside)) !== manifest.fingerprint) {
    doubt ??= "files that git ignores, or files in a submodule, have changed";
  }

  if (refs.branch && refs.branch !== refs.saved) {
    // Someone committed to the branch from elsewhere.
    const { tree, conflicts } = await combine(git, await sides(git, refs.saved, saved, refs.branch));
    if (conflicts.size > 0)
      throw new Refusal(`${worktree.branch} and its folder disagree on ${named([...conflicts.keys()])}.`);
    const own = saved;
    saved = await commit(git, tree, [own, refs.branch], `Merge ${worktree.branch}`);
    await sync(site, own, saved, { conflict: refs.conflict });
  } else if (saved !== refs.saved) {
    await site.update({ saved, branch: saved });
    if (!operation) await site.adopt(saved);
  }
  const branch = saved === refs.saved ? refs.branch : saved;
  return { refs: { ...refs, saved, branch }, obstacle, doubt, unique: Boolean(obstacle) || !head || strays.length > 0 };
}

/** Takes the child's files from one commit to another. The refs go first, so that `save` can finish after a crash. */
export async function sync(site: Site, from: string, to: string, { conflict, base }: Partial<Refs>): Promise<void> {
  using transfer = await prepare(site.checkout, from, to);
  if (transfer.clashes.length > 0) {
    throw new Refusal(
      `The merge would overwrite ${named(transfer.clashes)} in ${site.worktree.folder}. Move it away first.`,
    );
  }
  await site.update({ syncing: from, conflict, saved: to, branch: to, ...(base && { base }) });
  transfer.apply();
  await site.adopt(to);
  await site.update({ syncing: undefined });
}

export async function finishSync(site: Site, from: string, to: string): Promise<void> {
  using transfer = await prepare(site.checkout, from, to);
  transfer.apply();
  await site.adopt(to);
  await site.update({ syncing: undefined });
}
