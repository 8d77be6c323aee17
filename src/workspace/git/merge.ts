import { Refusal } from "../../core/errors.ts";
import type { Changes, MergeResult } from "../../core/worktree.ts";
import { labels, record, removeEmptied, unresolved } from "./conflicts.ts";
import { named } from "./paths.ts";
import { finishSync, refsOf, save, sync } from "./save.ts";
import type { Refs, Site } from "./site.ts";
import { type Checkout, snapshot } from "./snapshot.ts";
import { prepare } from "./transfer.ts";
import { combine, commit, diff, SUBMODULE, sides, summarize, treeOf } from "./trees.ts";

const ATTEMPTS = 5;

export interface MergeOptions {
  /** Tests the merged files in the child's folder. Gives the failure's text, if it fails. */
  check?: (signal: AbortSignal) => Promise<string | undefined>;
  /** Throws if the merge may not change these files. */
  admit?: (files: string[], signal: AbortSignal) => Promise<void>;
  signal: AbortSignal;
}

export interface Target extends Checkout {
  /** Keeps new worktrees from seeing the files half changed. */
  hold(): Promise<Disposable>;
}

export async function merge(site: Site, target: Target, { check, admit, signal }: MergeOptions): Promise<MergeResult> {
  const { git, worktree } = site;
  const earlier = await refsOf(site);
  // If the parent has since edited those files, the three-way merge below sorts out what had arrived.
  const resumed = earlier.applying && (await apply(site, target, earlier.applying)).length === 0;
  if (earlier.conflict) await removeEmptied(site, earlier.conflict);
  let { refs, obstacle } = await save(site);
  if (obstacle) throw new Refusal(`${worktree.folder} can't be merged: ${obstacle}.`);
  if (refs.merged && refs.saved === refs.base && !refs.conflict) {
    return { outcome: "merged", ...(await changesOf(site, refs.merged)), ...(resumed ? {} : { already: true }) };
  }

  let clashes: string[] = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    signal.throwIfAborted();
    let conflict = refs.conflict && (await unresolved(site, refs.conflict, refs.saved));
    if (conflict) return conflict;
    const before = refs.base;
    refs = await catchUp(site, target, refs);
    conflict = refs.conflict && (await unresolved(site, refs.conflict, refs.saved));
    if (conflict) return conflict;
    if (attempt > 0 && refs.base === before) throw inTheWay(clashes, target);

    const changes = await diff(git, refs.base, refs.saved);
    const submodules = changes.filter(({ mode }) => mode === SUBMODULE).map(({ path }) => path);
    if (submodules.length > 0) {
      throw new Refusal(`${worktree.branch} changes the submodule ${named(submodules)}. Merge the branch with git.`);
    }
    const hidden = changes.filter(({ status, path }) => status === "A" && target.hides?.(path)).map(({ path }) => path);
    if (hidden.length > 0) throw new Refusal(`${worktree.branch} adds ${named(hidden)}, which a deny rule covers.`);
    await admit?.(
      changes.map(({ path }) => path),
      signal,
    );
    if (check) {
      const output = await check(signal).finally(() => undoCheck(site, refs.saved));
      signal.throwIfAborted();
      if (output !== undefined) return { outcome: "check_failed", output };
    }
    if (changes.length === 0) {
      await site.update({ base: refs.saved, conflict: undefined });
      return { outcome: "merged", files: [], diffstat: "" };
    }
    const applying = await commit(git, refs.saved, [refs.base, refs.saved], `Merge ${worktree.branch}`);
    clashes = await apply(site, target, applying);
    if (clashes.length === 0) return { outcome: "merged", ...(await changesOf(site, applying)) };
  }
  throw new Refusal(`${named(clashes)} changed during each of ${ATTEMPTS} attempts to merge. Try again later.`);
}

/** Merges the parent's present files into the child's. */
async function catchUp(site: Site, target: Target, refs: Refs): Promise<Refs> {
  const { git } = site;
  const present = (await snapshot(target, [refs.base])).tree;
  if (present === (await treeOf(git, refs.base))) return refs;
  const [child, parent] = await sides(git, refs.base, refs.saved, present);
  await site.update({ child, parent });
  const combined = await combine(git, labels(site));
  const { tree, conflict } =
    combined.conflicts.size > 0 ? await record(site, combined) : { ...combined, conflict: undefined };
  const base = await commit(git, present, [refs.base], "Record the parent's files");
  const saved =
    refs.saved === refs.base ? base : await commit(git, tree, [refs.saved, base], "Merge the parent's files");
  await sync(site, refs.saved, saved, { conflict, base });
  return { ...refs, conflict, base, saved, branch: saved };
}

/** What a check writes isn't the child's work. */
async function undoCheck(site: Site, saved: string): Promise<void> {
  const { tree } = await snapshot(site.checkout, [saved]);
  if (tree === (await treeOf(site.git, saved))) return;
  const checked = await commit(site.git, tree, [saved], "Record what the check wrote");
  await site.update({ checked, syncing: checked });
  await finishSync(site, checked, saved);
}

/** Changes the parent's files, all or none. Gives those that kept it from doing so. */
async function apply(site: Site, target: Target, applying: string): Promise<string[]> {
  using _files = await target.hold();
  using transfer = await prepare(target, `${applying}^1`, applying);
  if (transfer.clashes.length > 0) {
    await site.update({ applying: undefined });
    return transfer.clashes;
  }
  await site.update({ applying });
  transfer.apply();
  await site.update({ merged: applying, base: `${applying}^2`, conflict: undefined });
  await site.update({ applying: undefined });
  return [];
}

export async function undo(site: Site, target: Target): Promise<Changes> {
  const { git, worktree } = site;
  const refs = await refsOf(site);
  const merged = refs.applying ?? refs.merged;
  if (!merged) throw new Refusal(`${worktree.branch} has no merge to undo.`);
  const without = async (tree: string) => combine(git, await sides(git, merged, tree, `${merged}^1`));

  using _files = await target.hold();
  const present = (await snapshot(target, [merged])).tree;
  const { tree, conflicts } = await without(present);
  if (conflicts.size > 0) {
    throw new Refusal(`The merge can't be undone: later edits to ${named([...conflicts.keys()])} clash with it.`);
  }
  using transfer = await prepare(target, present, tree);
  if (transfer.clashes.length > 0) throw inTheWay(transfer.clashes, target);
  transfer.apply();
  // The base loses the work too, or the next merge would take the undoing for an edit of the parent's.
  const rebased = await without(refs.base);
  const base = await commit(
    git,
    rebased.conflicts.size > 0 ? `${merged}^1` : rebased.tree,
    [refs.base],
    "Undo the merge",
  );
  await site.update({ base, branch: refs.branch ?? refs.saved, merged: undefined, applying: undefined });
  return await changesOf(site, merged);
}

function changesOf(site: Site, merged: string): Promise<Changes> {
  return summarize(site.git, `${merged}^1`, merged);
}

function inTheWay(paths: string[], { git }: Checkout): Refusal {
  return new Refusal(
    `Files that git ignores are in the way of ${named(paths)} in ${git.cwd}. Move them, then try again.`,
  );
}
