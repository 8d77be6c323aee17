/** Takes merged work out of the parent's files, and finds what the parent has taken out by itself. */

import { Refusal } from "../../../core/errors.ts";
import { named, readable } from "../../../workspace/git/paths.ts";
import { type Changes, commit, diff, mergeSides, mergeTrees } from "../../../workspace/git/trees.ts";
import { removeFolders } from "../folder/empty.ts";
import type { Refs } from "../site.ts";
import { prepareTransfer } from "../transfer/transfer.ts";
import { changesOfMerge, ignoredFilesInTheWay, type MergeContext, refuseDuringOperation } from "./apply.ts";
import { foldersOf } from "./folders.ts";
import { sync } from "./save.ts";

/** `onUndone` is called in the very tick in which the files change. */
export async function undo(
  { site, target, turn, hold }: MergeContext,
  onUndone?: (files: string[]) => Promise<void>,
): Promise<Changes> {
  const { git, worktree } = site;
  const refs = await site.refs();
  const merged = refs.applying ?? refs.merged;
  if (!merged) throw new Refusal(`${worktree.branch} has no merge to undo.`);
  const without = async (tree: string) => mergeTrees(git, await mergeSides(git, merged, tree, `${merged}^1`));

  using _files = await hold();
  const present = (await target.snapshot([merged])).tree;
  const { tree, conflicts } = await without(present);
  if (conflicts.size > 0) {
    throw new Refusal(
      `The merge can't be undone: later edits to ${named([...conflicts.keys()])} clash with it. If a later merge made them, undo that first.`,
    );
  }
  using transfer = await prepareTransfer(target, await diff(git, present, tree), { name: worktree.id });
  if (transfer.clashes().length > 0) throw ignoredFilesInTheWay(transfer.clashes(), target);
  // The work is taken out of the base too, or the next merge would treat the undo as the parent's own edit.
  const rebased = await without(refs.base);
  const base = await commit(
    git,
    rebased.conflicts.size > 0 ? `${merged}^1` : rebased.tree,
    [refs.base],
    "Undo the merge",
  );
  const changes = await changesOfMerge(site, merged);
  const folders = await foldersOf(git, merged);
  refuseDuringOperation(target);
  const clashes = transfer.apply();
  if (clashes.length > 0) throw new Refusal(`${named(clashes)} changed meanwhile, so nothing was undone. Try again.`);
  removeFolders(target.top, folders);
  await onUndone?.(changes.files);
  turn.lastMerge = base;
  await site.update({ base, undone: folders.length > 0 ? merged : undefined, merged: undefined, applying: undefined });
  return changes;
}

/**
 * Restores, as new work, what the parent has discarded of earlier merges. If there is nothing to restore, returns the
 * merged files that the parent has edited since.
 */
export async function restoreDiscarded(
  { site, target }: MergeContext,
  refs: Refs,
  merged: string,
): Promise<Refs | { edited: string[] }> {
  const { git } = site;
  const merges = [merged];
  const before = (last: string) => git.run(["rev-parse", "-q", "--verify", `${last}^3`], { lenient: true });
  for (let earlier = await before(merged); earlier; earlier = await before(earlier)) merges.unshift(earlier);

  const present = (await target.snapshot([merged])).tree;
  let tree = present;
  let edited: string[] = [];
  for (const each of merges) {
    const combined = await mergeTrees(git, await mergeSides(git, `${each}^1`, tree, each));
    edited = [...combined.conflicts.keys()].map(readable);
    if (edited.length === 0) tree = combined.tree;
  }
  if (tree === present || edited.length > 0) return { edited };
  const base = await commit(git, present, [refs.base], "Record the parent's files");
  const saved = await commit(git, tree, [base], `Restore the work of ${site.worktree.branch}`);
  return await sync(site, refs, { saved, base }, target);
}
