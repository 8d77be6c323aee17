/** Runs a check in a folder so that it ends as it would in the parent's checkout, had the work just been saved there. */
import { lutimesSync } from "node:fs";
import type { Workspace } from "../../../core/authority.ts";
import { entryIn, isFile, named, onDisk, readable } from "../../../workspace/git/paths.ts";
import { diff, pathsOf } from "../../../workspace/git/trees.ts";
import { isPackageManifest } from "../folder/extras.ts";
import type { Folder } from "../folder/folder.ts";
import { newerThan } from "../folder/listing.ts";
import { namedByRoot } from "../merge/leftovers.ts";
import type { Parent } from "../parent.ts";
import { restoreIgnored, stashIgnored } from "./ignored.ts";
import { recordState, revertSideEffects } from "./side-effects.ts";

/** Resolves with the failure's text, or with undefined if the check passes. */
export type Check = (workspace: Workspace, signal: AbortSignal) => Promise<string | undefined>;

export interface CheckOptions {
  parent: Parent;
  /** The commit that has the folder's files. */
  saved: string;
  /** The files that differ between `saved` and the parent. */
  differing: string[];
  /**
   * Updates the extras that the child hasn't touched. With `remount`, the check also gets a fresh copy of the home
   * folder.
   */
  refresh?(remount: boolean): Promise<void>;
  /** A set-up command has made the ignored files that the check is to see. */
  isSetUp?: boolean;
  signal: AbortSignal;
}

export async function runCheck(folder: Folder, check: Check, options: CheckOptions): Promise<string | undefined> {
  const { saved, differing, refresh, isSetUp } = options;
  // The user would install what the work asks for, before they tested it.
  const keepsPackages = differing.some(isPackageManifest);
  const missing = isSetUp ? [] : stashIgnored(folder, await folder.snapshot(), keepsPackages);
  try {
    await refresh?.(!isSetUp && !keepsPackages);
    const output = await runAttempts(folder, check, options);
    return output === undefined ? undefined : [output, ...hintsFor(folder, missing)].join("\n");
  } finally {
    await restoreIgnored(folder);
    await folder.borrower.reset(saved);
  }
}

async function runAttempts(folder: Folder, check: Check, options: CheckOptions): Promise<string | undefined> {
  const { parent, saved, differing, signal } = options;
  const workspace = folder.manifest.relocated ? await withChanges(folder, options) : folder.workspace;
  const attempt = async () => {
    // The parent's build may be newer than the child's edits, and make would then find nothing to do.
    const now = new Date();
    await folder.copyUp(differing);
    folder.markWritten(differing.filter((path) => folder.ledger.get(path)?.original));
    for (const path of folder.manifest.written) {
      if (isFile(entryIn(folder.top, path))) lutimesSync(onDisk(folder.top, path), now, now);
    }
    const [time] = await Promise.all([recordState(folder, saved), folder.borrower.imitate(parent)]);
    try {
      return { time, output: await check(workspace, signal) };
    } finally {
      await revertSideEffects(folder);
    }
  };
  const wasThin = folder.isThin;
  let { time, output } = await attempt();
  signal.throwIfAborted();
  // Run it again if a pass may come from the parent's build, or a failure from a rename that a thin folder can't do.
  const mustRepeat = output === undefined ? await wasRebuilt(folder, parent, time) : wasThin && !folder.isThin;
  if (mustRepeat) ({ output } = await attempt());
  signal.throwIfAborted();
  return output;
}

/**
 * Adds the changed files to the workspace. Without a mount, the shell uses them to tell whether the check read the
 * work.
 */
async function withChanges(folder: Folder, { parent, saved }: CheckOptions): Promise<Workspace> {
  const changed = new Set([...folder.manifest.written, ...pathsOf(await diff(folder.git, parent.head, saved))]);
  return { ...folder.workspace, copy: { ...folder.copy, changed: [...changed].map(readable) } };
}

/**
 * Whether the parent's large folders changed during the check. A mount shows them live, so the check may have tested
 * the parent's build.
 */
async function wasRebuilt({ manifest }: Folder, parent: Parent, time: number): Promise<boolean> {
  const live = manifest.relocated ? [] : manifest.large.filter((path) => !path.endsWith("node_modules"));
  return live.length > 0 && (await newerThan(parent.sources.at(-1) ?? parent.top, live, time)).length > 0;
}

function hintsFor({ manifest: { withheld, large, relocated, carried } }: Folder, missing: string[]): string[] {
  return [
    missing.length > 0 &&
      `[The check ran without your changes to files that git ignores, since those don't merge: ${namedByRoot(missing, carried)}. The work has to pass without them, or the check has to make them.]`,
    relocated && withheld.length > 0 && `[A deny rule keeps ${named(withheld)} from the check, in case it needs that.]`,
    relocated &&
      large.length > 0 &&
      `[The worktree lacks ${named(large)}: too large to copy. List it in .worktreeinclude if the check needs it.]`,
  ].flatMap((hint) => hint || []);
}
