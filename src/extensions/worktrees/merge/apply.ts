/** The step of a merge that changes the parent's files. */

import { Refusal } from "../../../core/errors.ts";
import { operationIn } from "../../../workspace/git/folders.ts";
import { named, readable } from "../../../workspace/git/paths.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { type Changes, diff, pathsOf, summarize } from "../../../workspace/git/trees.ts";
import { keptFolders } from "../folder/empty.ts";
import type { Parent } from "../parent.ts";
import type { Refs, Site } from "../site.ts";
import { prepareTransfer } from "../transfer/transfer.ts";
import type { MergeStep } from "../worktree.ts";
import { foldersOf, innermost } from "./folders.ts";
import type { MergeTurn } from "./queue.ts";

/** How the session's journal follows a merge. */
export interface MergeLog {
  /** The merge goes on once the step is stored. */
  step(step: MergeStep, holder?: number): Promise<void>;
  /** Called in the very tick in which the files change. */
  applied(commit: string, files: string[]): Promise<void>;
  /** The commit that `applied` last got. */
  last?: string;
}

export interface MergeContext {
  site: Site;
  target: Parent;
  turn: MergeTurn;
  /** Locks the target's files, so that no new worktree copies them half changed. */
  hold(): Promise<Disposable>;
  /**
   * Resolves with the failure's text, or with undefined on a pass. `parent` is the snapshot that was merged into the
   * child's files.
   */
  check?(refs: Refs, parent: Snapshot): Promise<string | undefined>;
  /** Throws if the merge may not change these files. */
  admit?(files: string[]): Promise<void>;
  /** Work that was merged, and that the parent has discarded since, is merged again. */
  again?: boolean;
  log?: MergeLog;
  signal: AbortSignal;
}

/** `applying` is the merge's commit. It takes the parent's files from the commit `from` to the commit `to`. */
interface MergePlan {
  applying: string;
  from: string;
  to: string;
  /** Files with changes that git doesn't show, such as line ends. */
  unseen: string[];
  /** Empty folders to create. */
  folders: string[];
  /** A crash cut it short, so it may be half applied. */
  isResumed?: boolean;
  /** The parent's present files weren't merged in first, so each file to change must still be as the child found it. */
  isDirect?: boolean;
}

export async function resumedPlan({ git }: Site, applying: string): Promise<MergePlan> {
  const [from = "", to = ""] = (await git.run(["rev-parse", `${applying}^1`, `${applying}^2`])).split("\n");
  return { applying, from, to, unseen: [], folders: await foldersOf(git, applying), isResumed: true };
}

/** Changes the parent's files, all or none. Returns the files that clashed, which is none on success. */
export async function apply(
  { site, target, turn, hold, log, signal }: MergeContext,
  plan: MergePlan,
): Promise<string[]> {
  const { applying, from, to, unseen, folders, isResumed, isDirect } = plan;
  const finish = async () => {
    // Once merged they are no longer new, so a folder that the parent deletes later isn't made again.
    if (folders.length > 0 && site.folder.exists) site.folder.addToLedger(folders);
    await site.update({ merged: applying, base: to, conflict: undefined, undone: undefined, applying: undefined });
    return [];
  };
  if (log?.last === applying) return await finish();

  using _files = await hold();
  const changes = await diff(site.git, from, to);
  await target.revertSetUp?.(pathsOf(changes));
  const supplier = site.folder.exists ? site.folder : undefined;
  const kept = supplier ? keptFolders(supplier, changes) : [];
  const [prepared, stored] = await Promise.allSettled([
    prepareTransfer(target, changes, { name: site.worktree.id, supplier, unseen }),
    site.update({ applying }),
  ]);
  using transfer = prepared.status === "fulfilled" ? prepared.value : undefined;
  let clashes: string[] | undefined;
  try {
    for (const result of [prepared, stored]) if (result.status === "rejected") throw result.reason;
    // Nothing is awaited from here until the log has it.
    signal.throwIfAborted();
    refuseDuringOperation(target);
    const isUnsure = isDirect && (transfer?.hasBegun || transfer?.isSparse);
    clashes = isUnsure ? pathsOf(changes) : (transfer?.apply({ folders: [...kept, ...folders] }) ?? []);
  } finally {
    if (clashes ? clashes.length > 0 : !isResumed) await site.update({ applying: undefined });
  }
  if (clashes.length > 0) return clashes;
  await log?.applied(applying, [...pathsOf(changes), ...unseen, ...innermost(folders)].map(readable));
  turn.lastMerge = applying;
  return await finish();
}

/**
 * Handles a merge that a crash cut short and that nobody retries: finishes it if any file has arrived, and else drops
 * it.
 */
export async function finishMerge(merging: MergeContext): Promise<void> {
  const { site, target, log } = merging;
  const { applying } = await site.refs();
  if (!applying) return;
  if (log?.last !== applying) {
    using transfer = await prepareTransfer(target, await diff(site.git, `${applying}^1`, applying), {
      name: site.worktree.id,
    });
    if (!transfer.hasBegun) return await site.update({ applying: undefined });
  }
  await apply(merging, await resumedPlan(site, applying));
}

/**
 * Refuses during a rebase, a merge or the like. Aborting that would wipe out the work, and finishing it would commit
 * the work as part of something else.
 */
export function refuseDuringOperation({ gitFolder, git }: Parent): void {
  const operation = operationIn(gitFolder);
  if (operation) {
    throw new Refusal(
      `A git ${operation} is in progress in ${git.cwd}, so its files were left alone. Try again once that is over.`,
    );
  }
}

export async function changesOf(
  site: Site,
  from: string,
  to: string,
  unseen: string[] = [],
  folders: string[] = [],
): Promise<Changes> {
  const { files, diffstat } = await summarize(site.git, from, to);
  return {
    files: [...files, ...[...unseen, ...innermost(folders)].map(readable)],
    diffstat:
      diffstat ||
      (unseen.length > 0 ? "only line ends or modes changed" : folders.length > 0 ? "only empty folders made" : ""),
  };
}

export async function changesOfMerge(site: Site, merged: string): Promise<Changes> {
  return await changesOf(site, `${merged}^1`, merged, [], await foldersOf(site.git, merged));
}

export function ignoredFilesInTheWay(paths: string[], { git }: Parent): Refusal {
  return new Refusal(
    `Files that git ignores are in the way of ${named(paths)} in ${git.cwd}. Move them, then try again.`,
  );
}
