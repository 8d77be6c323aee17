/**
 * A merge is one state machine: combining, checking, applying. Each step first stores what it is about to do, so a
 * merge that is run again after a crash goes on from there, and the parent's files change once or not at all.
 */
import { Refusal } from "../../core/errors.ts";
import type { Changes, Conflict, MergeResult, MergeStep } from "../../core/worktree.ts";
import { operationIn } from "../git/folders.ts";
import { named, readable } from "../git/paths.ts";
import type { Snapshot } from "../git/snapshot.ts";
import { combine, commit, diff, isSubmodule, pathsOf, sides, summarize, treeOf } from "../git/trees.ts";
import { branchesOf } from "./branch.ts";
import { labels, record, unresolved } from "./conflicts.ts";
import { unseenEdits } from "./leftovers.ts";
import type { Parent } from "./parent.ts";
import type { Turn } from "./queue.ts";
import { sync } from "./save.ts";
import type { Refs, Site } from "./site.ts";
import { prepare } from "./transfer.ts";

const ATTEMPTS = 5;

/** How the session's journal follows a merge. */
export interface MergeLog {
  /** The merge goes on once the step is stored. */
  step(step: MergeStep, holder?: number): Promise<void>;
  /** Called in the very tick in which the files change. */
  applied(commit: string, files: string[]): Promise<void>;
  /** The commit that `applied` last got. */
  last?: string;
}

export interface Merging {
  site: Site;
  target: Parent;
  turn: Turn;
  /** Keeps new worktrees from seeing the target's files half changed. */
  hold(): Promise<Disposable>;
  /** Gives the failure's text, if the child's files fail. `parent` is the state that they have been combined with. */
  check?(refs: Refs, parent: Snapshot): Promise<string | undefined>;
  /** Throws if the merge may not change these files. */
  admit?(files: string[]): Promise<void>;
  /** Work that was merged, and that the parent has discarded since, is merged again. */
  again?: boolean;
  log?: MergeLog;
  signal: AbortSignal;
}

export async function merge(merging: Merging, saved: Refs): Promise<MergeResult> {
  const { site, target, turn, log, signal } = merging;
  await refuseIfUnfit(site, target);
  let refs = saved;
  // If the parent has since edited those files, the three-way merge below sorts out what had arrived.
  const isFinished = refs.applying && (await apply(merging, await resumed(site, refs.applying))).length === 0;
  if (refs.applying) refs = await site.refs();
  const unseenNow = async () => (site.folder.exists ? await unseenEdits(site.folder, target.top, refs) : []);

  if (refs.merged && refs.saved === refs.base && !refs.conflict && (await unseenNow()).length === 0) {
    const { merged } = refs;
    const changes = await changesOf(site, `${merged}^1`, merged);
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
    const caught = await catchUp(site, target, refs);
    if ("outcome" in caught) return caught;
    refs = caught.refs;
    if (clashes.length > 0 && refs.base === before) throw inTheWay(clashes, target);

    const unseen = await unseenNow();
    const files = [...(await vet(merging, refs)), ...unseen];
    await merging.admit?.(files);
    if (merging.check) {
      await log?.step("checking");
      const output = await merging.check(refs, caught.parent);
      if (output !== undefined) return { outcome: "check_failed", output };
    }
    if (files.length === 0) {
      await site.update({ base: refs.saved, conflict: undefined });
      return { outcome: "merged", files: [], diffstat: "" };
    }

    await log?.step("applying");
    const parents = [refs.base, refs.saved, refs.merged ?? []].flat();
    const applying = await commit(site.git, refs.saved, parents, `Merge ${site.worktree.branch}`);
    clashes = [];
    if (turn.lastMerge !== lastMerge) continue;
    clashes = await apply(merging, { applying, from: refs.base, to: refs.saved, unseen });
    if (clashes.length === 0) return { outcome: "merged", ...(await changesOf(site, refs.base, refs.saved, unseen)) };
  }
  throw new Refusal(
    `${named(clashes) || "The files"} changed during each of ${ATTEMPTS} attempts to merge. Try again later.`,
  );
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

/** Aborting the operation would wipe the work out, and finishing it would commit the work as part of something else. */
function refuseDuringOperation({ gitFolder, git }: Parent): void {
  const operation = operationIn(gitFolder);
  if (operation) {
    throw new Refusal(
      `A git ${operation} is in progress in ${git.cwd}, so its files were left alone. Try again once that is over.`,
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
  const open = refs.conflict && (await unresolved(site, refs.conflict, refs.saved));
  if (open) return open;
  const [parent, known] = await Promise.all([target.snapshot([refs.base]), treeOf(git, refs.base)]);
  if (parent.tree === known) return { refs, parent };

  const [[child, theirs], base] = await Promise.all([
    sides(git, refs.base, refs.saved, parent.tree),
    commit(git, parent.tree, [refs.base], "Record the parent's files"),
  ]);
  let combined = await combine(git, [child, theirs]);
  let conflict: string | undefined;
  if (combined.conflicts.size > 0) {
    await site.update({ child, parent: theirs });
    const recorded = await record(site, await combine(git, labels(site)));
    [combined, conflict] = [{ ...combined, tree: recorded.tree }, recorded.conflict];
  }
  const saved =
    refs.saved === refs.base ? base : await commit(git, combined.tree, [refs.saved, base], "Merge the parent's files");
  const next = await sync(site, refs, { conflict, saved, base }, target);
  return (conflict && (await unresolved(site, conflict, saved))) || { refs: next, parent };
}

/** The files that the merge would change. Throws if it can't carry one. */
async function vet({ site: { git, worktree }, target }: Merging, refs: Refs): Promise<string[]> {
  const changes = await diff(git, refs.base, refs.saved);
  const submodules = pathsOf(changes.filter(isSubmodule));
  if (submodules.length > 0) {
    throw new Refusal(`${worktree.branch} changes the submodule ${named(submodules)}. Merge the branch with git.`);
  }
  const hidden = pathsOf(changes.filter(({ before, path }) => !before && target.hides(path)));
  if (hidden.length > 0) throw new Refusal(`${worktree.branch} adds ${named(hidden)}, which a deny rule covers.`);
  return pathsOf(changes);
}

/** The commit that stands for a merge, and the two between which it takes the parent's files. */
interface Application {
  applying: string;
  from: string;
  to: string;
  unseen: string[];
  /** A crash cut it short, so it may be half applied. */
  isResumed?: boolean;
}

async function resumed({ git }: Site, applying: string): Promise<Application> {
  const [from = "", to = ""] = (await git.run(["rev-parse", `${applying}^1`, `${applying}^2`])).split("\n");
  return { applying, from, to, unseen: [], isResumed: true };
}

/** Changes the parent's files, all or none. Gives those that kept it from doing so. */
async function apply({ site, target, turn, hold, log, signal }: Merging, application: Application): Promise<string[]> {
  const { applying, from, to, unseen, isResumed } = application;
  const finish = () =>
    site.update({ merged: applying, base: to, conflict: undefined, applying: undefined }).then(() => []);
  if (log?.last === applying) return await finish();

  using _files = await hold();
  const changes = await diff(site.git, from, to);
  const supplier = site.folder.exists ? site.folder : undefined;
  const [prepared, stored] = await Promise.allSettled([
    prepare(target, changes, { name: site.worktree.id, supplier, unseen }),
    site.update({ applying }),
  ]);
  using transfer = prepared.status === "fulfilled" ? prepared.value : undefined;
  let clashes: string[] | undefined;
  try {
    for (const result of [prepared, stored]) if (result.status === "rejected") throw result.reason;
    // Nothing is awaited from here until the log has it.
    signal.throwIfAborted();
    refuseDuringOperation(target);
    clashes = transfer?.apply() ?? [];
  } finally {
    if (clashes ? clashes.length > 0 : !isResumed) await site.update({ applying: undefined });
  }
  if (clashes.length > 0) return clashes;
  await log?.applied(applying, [...pathsOf(changes), ...unseen].map(readable));
  turn.lastMerge = applying;
  return await finish();
}

/** Makes work of what the parent has discarded of earlier merges. With none, gives the files that it has edited instead. */
async function restoreDiscarded(
  { site, target }: Merging,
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
    const combined = await combine(git, await sides(git, `${each}^1`, tree, each));
    edited = [...combined.conflicts.keys()].map(readable);
    if (edited.length === 0) tree = combined.tree;
  }
  if (tree === present || edited.length > 0) return { edited };
  const base = await commit(git, present, [refs.base], "Record the parent's files");
  const saved = await commit(git, tree, [base], `Restore the work of ${site.worktree.branch}`);
  return await sync(site, refs, { saved, base }, target);
}

/** For a merge that a crash cut short and that isn't asked for again. It is finished if any of it has arrived. */
export async function finishMerge(merging: Merging): Promise<void> {
  const { site, target, log } = merging;
  const { applying } = await site.refs();
  if (!applying) return;
  if (log?.last !== applying) {
    using transfer = await prepare(target, await diff(site.git, `${applying}^1`, applying), { name: site.worktree.id });
    if (!transfer.hasBegun) return await site.update({ applying: undefined });
  }
  await apply(merging, await resumed(site, applying));
}

/** `onUndone` is called in the very tick in which the files change. */
export async function undo(
  { site, target, turn, hold }: Merging,
  onUndone?: (files: string[]) => Promise<void>,
): Promise<Changes> {
  const { git, worktree } = site;
  const refs = await site.refs();
  const merged = refs.applying ?? refs.merged;
  if (!merged) throw new Refusal(`${worktree.branch} has no merge to undo.`);
  const without = async (tree: string) => combine(git, await sides(git, merged, tree, `${merged}^1`));

  using _files = await hold();
  const present = (await target.snapshot([merged])).tree;
  const { tree, conflicts } = await without(present);
  if (conflicts.size > 0) {
    throw new Refusal(`The merge can't be undone: later edits to ${named([...conflicts.keys()])} clash with it.`);
  }
  using transfer = await prepare(target, await diff(git, present, tree), { name: worktree.id });
  if (transfer.clashes().length > 0) throw inTheWay(transfer.clashes(), target);
  // The base loses the work too, or the next merge would take the undoing for an edit of the parent's.
  const rebased = await without(refs.base);
  const base = await commit(
    git,
    rebased.conflicts.size > 0 ? `${merged}^1` : rebased.tree,
    [refs.base],
    "Undo the merge",
  );
  const changes = await changesOf(site, `${merged}^1`, merged);
  refuseDuringOperation(target);
  const clashes = transfer.apply();
  if (clashes.length > 0) throw new Refusal(`${named(clashes)} changed meanwhile, so nothing was undone. Try again.`);
  await onUndone?.(changes.files);
  turn.lastMerge = base;
  await site.update({ base, merged: undefined, applying: undefined });
  return changes;
}

async function changesOf(site: Site, from: string, to: string, unseen: string[] = []): Promise<Changes> {
  const { files, diffstat } = await summarize(site.git, from, to);
  return {
    files: [...files, ...unseen.map(readable)],
    diffstat: diffstat || (unseen.length > 0 ? "only line ends or modes changed" : ""),
  };
}

function inTheWay(paths: string[], { git }: Parent): Refusal {
  return new Refusal(
    `Files that git ignores are in the way of ${named(paths)} in ${git.cwd}. Move them, then try again.`,
  );
}
