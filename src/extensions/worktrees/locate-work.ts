import { named } from "../../workspace/git/paths.ts";
import { summarize } from "../../workspace/git/trees.ts";
import { innermost, unmergedFolders } from "./merge/folders.ts";
import { changedIgnored, unseenEdits } from "./merge/leftovers.ts";
import type { Saved } from "./merge/save.ts";
import { publish } from "./repository/branch.ts";
import type { Site } from "./site.ts";
import type { WorkLocation } from "./worktree.ts";

/** Puts the saved work on its branch, and says where it is and whether the folder may hold more. */
export async function locateWork(site: Site, { refs, state, obstacle, history }: Saved): Promise<WorkLocation> {
  const { folder, worktree } = site;
  const branch = await publish(site, refs);
  const work = branch && { branch, ...(await summarize(site.git, refs.base, refs.saved)) };
  const unseen = state && !branch ? await unseenEdits(folder, worktree.sources[0] ?? "", refs) : [];
  let doubt = obstacle ?? history;
  if (refs.applying) doubt ??= "a merge of it was cut short, and may be partly applied until it is merged again";
  if (state && !branch && !refs.merged && folder.borrower.hasCommitted)
    doubt ??= "it made commits that only its reflog names";
  if (unseen.length > 0) doubt ??= `it changed only the line ends or the mode of ${named(unseen)}`;
  const folders = state && !branch ? await unmergedFolders(site, { refs, state }, worktree.sources[0] ?? "") : [];
  if (folders.length > 0) doubt ??= `it made only empty folders, which a merge brings: ${named(innermost(folders))}`;
  if (state?.mixedWithSetUp.length)
    doubt ??= `its work on ${named(state.mixedWithSetUp)} is mixed with what the set-up command wrote`;
  doubt ??= state && changedIgnored(folder, state);
  return { files: [], ...work, kept: folder.exists, ...(doubt && { doubt }) };
}

/** Moves the child's HEAD to its files. Otherwise its `git checkout .` would take back what a merge brought it. */
export async function keepFolder(
  { folder }: Site,
  location: WorkLocation,
  { refs, state }: Saved,
): Promise<WorkLocation> {
  const { borrower } = folder;
  const hasOnlyReflog = borrower.hasCommitted && !location.branch && !refs.merged;
  if (state && !borrower.operation && !hasOnlyReflog && borrower.hasHead) await borrower.reset(refs.saved);
  return location;
}
