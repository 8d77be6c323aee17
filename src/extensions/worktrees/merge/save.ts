/** Commits a child's files, and takes them from one commit to another. */
import { mkdirSync } from "node:fs";
import { Refusal } from "../../../core/errors.ts";
import { named } from "../../../workspace/git/paths.ts";
import { commit, commitIfChanged, diff, mergeSides, mergeTrees, pathsOf } from "../../../workspace/git/trees.ts";
import { restoreIgnored } from "../check/ignored.ts";
import { revertSideEffects } from "../check/side-effects.ts";
import type { Checkout } from "../checkout.ts";
import { dropCopies } from "../folder/fill.ts";
import type { FolderState } from "../folder/work.ts";
import { branchesOf, isAhead } from "../repository/branch.ts";
import type { Refs, Site } from "../site.ts";
import { prepareTransfer } from "../transfer/transfer.ts";
import { combineWork } from "./conflicts.ts";
import { editsInRepositories } from "./leftovers.ts";

export interface Saved {
  refs: Refs;
  /** Absent if the worktree has no folder. */
  state?: FolderState;
  /** Why the commit isn't the child's whole, finished work. */
  obstacle?: string;
  /** Why the folder may have history that the commit lacks. */
  history?: string;
}

/** Commits the child's present files, on top of whatever it or the user has committed. */
export async function save(site: Site): Promise<Saved> {
  const own = site.folder.exists ? await saveFolder(site) : { refs: await site.refs() };
  return { ...own, refs: await takeUsersCommits(site, own.refs) };
}

async function saveFolder(site: Site): Promise<Saved> {
  const { git, folder, worktree } = site;
  const { borrower } = folder;
  const refs = await site.refs();
  await recover(site, refs);

  const [state, { head, strays }] = await Promise.all([folder.snapshot(), borrower.fetch(refs.saved, site.ref(""))]);
  const parents =
    head && head !== refs.saved
      ? (await git.run(["merge-base", "--independent", refs.saved, head])).split("\n")
      : [refs.saved];
  const found = await commitIfChanged(git, state.tree, parents, `Save the work of ${worktree.branch}`);
  const { operation } = borrower;
  const hasLeft = head && borrower.hasMoved && !(parents.length === 1 && parents[0] === head) && head !== refs.saved;
  if (!hasLeft) await site.update({ saved: found });
  else if (!operation) await rebaseWork(site, refs, head, found);

  const edits = await editsInRepositories(folder, state);
  let obstacle: string | undefined;
  if (operation) obstacle = `a git ${operation} is in progress`;
  else if (state.nested.length > 0) obstacle = `it holds another git repository: ${named(state.nested)}`;
  else if (edits.length > 0)
    obstacle = `it changed ${named(edits)} inside a submodule or another repository, which no merge carries`;

  let history: string | undefined;
  if (!head) history = "git can't read its HEAD";
  else if (strays.length > 0) history = `it has other commits in ${named(strays)}`;
  return { refs: await site.refs(), state, obstacle, history };
}

/**
 * Puts the child's work back on its base after it has moved HEAD, as by `git switch main` or a reset. That may drop its
 * own work, but must not drop the files that it was given, which may hold the user's uncommitted changes.
 */
async function rebaseWork(site: Site, refs: Refs, head: string, found: string): Promise<void> {
  const { git, folder } = site;
  const start = await forkPointOf(site, refs.base, head);
  const { tree, conflict = refs.conflict } = await combineWork(site, start, found, refs.base);
  const saved = await commit(git, tree, [found], "Put the work back on the files that it began from");
  await sync(site, { ...refs, saved: found }, { conflict, saved });
  await folder.borrower.reset(saved);
}

/** The latest ancestor of `head` that the child didn't make. */
async function forkPointOf({ git, worktree }: Site, base: string, head: string): Promise<string> {
  const others = [base, `--exclude=${worktree.branch}*`, "--branches", "--tags", "--remotes"];
  const own = await git.run(["rev-list", "--first-parent", head, "--not", ...others]);
  const first = own ? await git.run(["rev-parse", `${own.split("\n").at(-1)}^`]) : head;
  // The parent's later files come in as second parents.
  const shared = await git.run(["merge-base", head, base], { lenient: true });
  return shared && (await git.run(["merge-base", "--independent", first, shared])) === shared ? shared : first;
}

/** Cleans up after a check, or finishes a `sync`, that a crash cut short. */
export async function recover(site: Site, { syncing, saved }: Refs): Promise<void> {
  const { folder } = site;
  await revertSideEffects(folder, { onRevert: (checked) => site.update({ checked }) });
  await restoreIgnored(folder);
  if (folder.borrower.isImitating) await folder.borrower.reset(saved);
  if (!syncing) return;
  using transfer = await prepareTransfer(folder, await diff(site.git, syncing, saved), { name: "sync" });
  transfer.apply({ skipClashes: true });
  await site.update({ syncing: undefined });
}

/** Merges in any commits that the user has added to the worktree's branch. */
async function takeUsersCommits(site: Site, refs: Refs): Promise<Refs> {
  const { git, worktree } = site;
  const [branch] = await branchesOf(site);
  const { tip } = branch;
  const hasMore = await isAhead(site, branch, refs);
  if (!tip || !(hasMore || branch.checkout)) return refs;
  await site.update({ claimed: tip });
  if (!hasMore) return { ...refs, claimed: tip };

  const { tree, conflicts } = await mergeTrees(
    git,
    await mergeSides(git, refs.published ?? refs.saved, refs.saved, tip),
  );
  if (conflicts.size > 0) {
    throw new Refusal(`${worktree.branch} and its folder disagree on ${named([...conflicts.keys()])}.`);
  }
  const isSame =
    refs.saved === (refs.published ?? refs.saved) && !(await git.run(["rev-list", "-1", refs.saved, `^${tip}`]));
  const saved = isSame ? tip : await commit(git, tree, [refs.saved, tip], `Merge ${worktree.branch}`);
  return await sync(site, { ...refs, claimed: tip }, { saved, published: tip });
}

/** Moves `saved` and other refs, and the child's files with them. The refs go first, so a crash can be recovered from. */
export async function sync(
  site: Site,
  refs: Refs,
  next: Partial<Refs> & { saved: string },
  supplier?: Checkout,
): Promise<Refs> {
  const { folder } = site;
  if (!folder.exists) {
    await site.update(next);
    return { ...refs, ...next };
  }
  const changes = await diff(site.git, refs.saved, next.saved);
  await folder.revertSetUp(pathsOf(changes));
  dropCopies(folder, changes);
  using transfer = await prepareTransfer(folder, changes, { name: "sync", supplier });
  const clashes = transfer.clashes();
  if (clashes.length > 0) {
    throw new Refusal(`The merge would overwrite ${named(clashes)} in ${folder.path}. Move it away first.`);
  }
  await site.update({ syncing: refs.saved, ...next });
  transfer.apply({ skipClashes: true });
  // Deleting a file deletes the folders that it leaves empty.
  mkdirSync(site.worktree.workspace.root, { recursive: true });
  await site.update({ syncing: undefined });
  return { ...refs, ...next };
}
