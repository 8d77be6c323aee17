/** Runs a check in a folder so that it ends as it would in the parent's checkout, had the work just been saved there. */
import { lutimesSync } from "node:fs";
import type { Workspace } from "../../core/authority.ts";
import { entryIn, isFile, named, onDisk, readable } from "../git/paths.ts";
import { diff, pathsOf } from "../git/trees.ts";
import type { Folder } from "./folder.ts";
import { newerThan } from "./listing.ts";
import type { Parent } from "./parent.ts";
import { clearResidue, noteState } from "./residue.ts";

/** Gives the failure's text, if it fails. */
export type Check = (workspace: Workspace, signal: AbortSignal) => Promise<string | undefined>;

export interface Checking {
  parent: Parent;
  /** The commit that has the folder's files. */
  saved: string;
  changedExtras: string[];
  /** Further files in which it differs from the parent. */
  differing?: string[];
  signal: AbortSignal;
}

/** The folder's repository is left at the parent's HEAD. */
export async function runCheck(folder: Folder, check: Check, checking: Checking): Promise<string | undefined> {
  const { parent, saved, changedExtras, differing = [], signal } = checking;
  const workspace = folder.manifest.relocated ? await withChanges(folder, checking) : folder.workspace;
  const attempt = async () => {
    // The parent's build may be newer than the child's edits, and make would then find nothing to do.
    const now = new Date();
    await folder.reveal(differing);
    folder.expect(differing.filter((path) => folder.ledger.get(path)?.original));
    for (const path of folder.manifest.written) {
      if (isFile(entryIn(folder.top, path))) lutimesSync(onDisk(folder.top, path), now, now);
    }
    // A check that goes by `git diff` has to see the work as uncommitted.
    const [time] = await Promise.all([noteState(folder, saved, changedExtras), folder.borrower.reset(parent.head)]);
    try {
      return { time, output: await check(workspace, signal) };
    } finally {
      await clearResidue(folder);
    }
  };
  const wasThin = folder.isThin;
  let { time, output } = await attempt();
  signal.throwIfAborted();
  // A failure to rename a folder has made the worktree whole.
  const isVoid = output === undefined ? await wasRebuilt(folder, parent, time) : wasThin && !folder.isThin;
  if (isVoid) ({ output } = await attempt());
  signal.throwIfAborted();
  return output === undefined ? undefined : [output, ...hintsFor(folder)].join("\n");
}

/** Without a mount, the shell may have to find out whether the check has read the work. */
async function withChanges(folder: Folder, { parent, saved }: Checking): Promise<Workspace> {
  const changed = new Set([...folder.manifest.written, ...pathsOf(await diff(folder.git, parent.head, saved))]);
  return { ...folder.workspace, copy: { ...folder.copy, changed: [...changed].map(readable) } };
}

/** A mount shows the parent's large folders live, so a build there during the check may have stood in for the child's. */
async function wasRebuilt({ manifest }: Folder, parent: Parent, time: number): Promise<boolean> {
  const live = manifest.relocated ? [] : manifest.large.filter((path) => !path.endsWith("node_modules"));
  return live.length > 0 && (await newerThan(parent.sources.at(-1) ?? parent.top, live, time)).length > 0;
}

function hintsFor({ manifest: { withheld, large, relocated } }: Folder): string[] {
  return [
    relocated && withheld.length > 0 && `[A deny rule keeps ${named(withheld)} from the check, in case it needs that.]`,
    relocated &&
      large.length > 0 &&
      `[The worktree lacks ${named(large)}: too large to copy. List it in .worktreeinclude if the check needs it.]`,
  ].flatMap((hint) => hint || []);
}
