/**
 * A merge is one state machine: combining, checking, applying. Each step first stores what it is about to do, so a
 * merge that is run again after a crash goes on from there, and the parent's files change once or not at all.
 */
import { Refusal } from "../../../core/errors.ts";
import { named } from "../../../workspace/git/paths.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { commit, diff, encodeParagraph, isSubmodule, pathsOf, treeOf } from "../../../workspace/git/trees.ts";
import { setUpReversal } from "../folder/set-up.ts";
import type { Parent } from "../parent.ts";
import { branchesOf } from "../repository/branch.ts";
import type { Refs, Site } from "../site.ts";
import type { Conflict, MergeResult } from "../worktree.ts";
import {
  apply,
  changesOf,
  changesOfMerge,
  ignoredFilesInTheWay,
  type MergeContext,
  refuseDuringOperation,
  resumedPlan,
} from "./apply.ts";
import { combineWork, unresolved } from "./conflicts.ts";
import { innermost, unmergedFolders } from "./folders.ts";
import { unseenEdits } from "./leftovers.ts";
import { type Saved, sync } from "./save.ts";
import { restoreDiscarded } from "./undo.ts";

const ATTEMPTS = 5;

export async function merge(merging: MergeContext, saved: Saved): Promise<MergeResult> {
  const { site, target, turn, log, signal } = merging;
  await refuseIfUnfit(site, target);
  let { refs } = saved;
  // If the parent has since edited those files, the three-way merge below sorts out what had arrived.
  const isFinished = refs.applying && (await apply(merging, await resumedPlan(site, refs.applying))).length === 0;
  if (refs.applying) refs = await site.refs();
  const unseenNow = async () => (site.folder.exists ? await unseenEdits(site.folder, target.top, refs) : []);
  const foldersNow = async () =>
    (await unmergedFolders(site, { ...saved, refs }, target.top)).filter((path) => !target.hides(path));
  const hasNothingNew = async () =>
    refs.saved === refs.base && !refs.conflict && [...(await unseenNow()), ...(await foldersNow())].length === 0;

  if (refs.merged && (await hasNothingNew())) {
    const { merged } = refs;
    const changes = await changesOfMerge(site, merged);
    if (isFinished) return { outcome: "merged", ...changes };
    const found = merging.again ? await restoreDiscarded(merging, refs, merged) : { edited: [] };
    if ("edited" in found)
      return { outcome: "merged", ...changes, already: true, ...(found.edited.length > 0 && found) };
    refs = found;
  }

  let clashes: string[] = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await log?.step("combining");
    signal.throwIfAborted();
    const [before, { lastMerge }] = [refs.base, turn];
    // With no check, only the child's own files matter, so the first attempt looks at no others.
    const isDirect = attempt === 0 && !merging.check && !refs.conflict && !saved.state?.mixedWithSetUp.length;
    const [caught, head] = await Promise.all([
      isDirect ? { refs, parent: undefined } : catchUp(site, target, refs),
      merging.check && headOf(target),
    ]);
    if ("outcome" in caught) return caught;
    refs = caught.refs;
    if (clashes.length > 0 && refs.base === before) throw ignoredFilesInTheWay(clashes, target);

    const unseen = await unseenNow();
    const folders = await foldersNow();
    const files = [...(await filesToMerge(merging, refs)), ...unseen, ...innermost(folders)];
    await merging.admit?.(files);
    if (merging.check && caught.parent) {
      await log?.step("checking");
      const output = await merging.check(refs, caught.parent);
      if (output !== undefined) return { outcome: "check_failed", output };
    }
    if (files.length === 0) {
      await site.update({ base: refs.saved, conflict: undefined, undone: undefined });
      return { outcome: "merged", files: [], diffstat: "" };
    }

    await log?.step("applying");
    const parents = [refs.base, refs.saved, refs.merged ?? []].flat();
    const message = `Merge ${site.worktree.branch}\n\n${encodeParagraph(folders.join("\0"))}`;
    const applying = await commit(site.git, refs.saved, parents, message);
    clashes = [];
    if (turn.lastMerge !== lastMerge || (head && caught.parent && (await hasMovedOn(target, head, caught.parent))))
      continue;
    clashes = await apply(merging, { applying, from: refs.base, to: refs.saved, unseen, folders, isDirect });
    if (clashes.length === 0)
      return { outcome: "merged", ...(await changesOf(site, refs.base, refs.saved, unseen, folders)) };
    if (isDirect) clashes = [];
  }
  throw new Refusal(
    `${named(clashes) || "The files"} changed during each of ${ATTEMPTS} attempts to merge. Try again later.`,
  );
}

function headOf({ git }: Parent): Promise<string> {
  return git.run(["rev-parse", "-q", "HEAD"], { lenient: true });
}

/** Whether the parent has switched or pulled since the check, which then says nothing about its present files. */
async function hasMovedOn(target: Parent, head: string | undefined, checked: Snapshot): Promise<boolean> {
  return (await headOf(target)) !== head && (await target.snapshot([checked.tree])).tree !== checked.tree;
}

async function refuseIfUnfit(site: Site, target: Parent): Promise<void> {
  refuseDuringOperation(target);
  const held = (await branchesOf(site)).find(({ checkout }) => checkout === target.git.cwd);
  if (held) {
    throw new Refusal(
      `${held.checkout} has ${held.name} itself checked out. Switch to the branch that is to get the work, and merge again.`,
    );
  }
}

/** Merges the parent's present files into the child's, unless a conflict is still open. */
export async function catchUp(
  site: Site,
  target: Parent,
  refs: Refs,
): Promise<{ refs: Refs; parent: Snapshot } | Conflict> {
  const { git } = site;
  const open =
    (refs.conflict && (await unresolved(site, refs.conflict, refs.saved))) || (await markSetUpConflicts(site, refs));
  if (open) return open;
  const [parent, known] = await Promise.all([target.snapshot([refs.base]), treeOf(git, refs.base)]);
  if (parent.tree === known) return { refs, parent };

  const [{ tree, conflict }, base] = await Promise.all([
    combineWork(site, refs.base, refs.saved, parent.tree),
    commit(git, parent.tree, [refs.base], "Record the parent's files"),
  ]);
  const saved =
    refs.saved === refs.base ? base : await commit(git, tree, [refs.saved, base], "Merge the parent's files");
  const next = await sync(site, refs, { conflict, saved, base }, target);
  return (conflict && (await unresolved(site, conflict, saved))) || { refs: next, parent };
}

/**
 * Raises a conflict where the child's edits overlap with the set-up command's, since only the child knows which lines
 * are its own.
 */
async function markSetUpConflicts(site: Site, refs: Refs): Promise<Conflict | undefined> {
  const { git, folder } = site;
  const mixedWithSetUp = folder.setUpEdits.length > 0 ? (await folder.snapshot()).mixedWithSetUp : [];
  if (mixedWithSetUp.length === 0) return undefined;
  const edits = folder.setUpEdits.filter(({ path }) => mixedWithSetUp.includes(path));
  const [left, found] = await setUpReversal(folder, refs.saved, edits);
  const { tree, conflict } = await combineWork(site, left, refs.saved, found, "set-up");
  const saved = await commit(git, tree, [refs.saved], "Mark what set-up wrote");
  await sync(site, refs, { conflict, saved });
  folder.forgetSetUp(mixedWithSetUp);
  return conflict === undefined ? undefined : await unresolved(site, conflict, saved);
}

/** The files that the merge would change. Refuses a change to a submodule, and a new file that a deny rule covers. */
async function filesToMerge({ site: { git, worktree }, target }: MergeContext, refs: Refs): Promise<string[]> {
  const changes = await diff(git, refs.base, refs.saved);
  const submodules = pathsOf(changes.filter(isSubmodule));
  if (submodules.length > 0) {
    throw new Refusal(`${worktree.branch} changes the submodule ${named(submodules)}. Merge the branch with git.`);
  }
  const hidden = pathsOf(changes.filter(({ before, path }) => !before && target.hides(path)));
  if (hidden.length > 0) throw new Refusal(`${worktree.branch} adds ${named(hidden)}, which a deny rule covers.`);
  return pathsOf(changes);
}
