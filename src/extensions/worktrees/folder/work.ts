import { join } from "node:path";
import { editTree } from "../../../workspace/git/edit.ts";
import type { Git } from "../../../workspace/git/git.ts";
import { ancestors, isFile, temporaryFolder, within } from "../../../workspace/git/paths.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { addToIndex, diff, filesIn, filesInIndex, pathsOf, treeOf } from "../../../workspace/git/trees.ts";
import { versionAt } from "../transfer/blobs.ts";
import { isCache, isDependency } from "./extras.ts";
import type { Folder } from "./folder.ts";
import { type Entries, folderOf, modeOf } from "./listing.ts";
import { withoutSetUp } from "./set-up.ts";

export interface FolderState extends Snapshot {
  changes: Entries;
  /** The changed paths that the tree doesn't cover. */
  changedExtras: string[];
  /** Repositories that the child made. */
  nested: string[];
  /** Like `tree`, but with the set-up command's edits. */
  treeOnDisk: string;
  /** Files where those edits overlap with the child's, so that `tree` has both. */
  mixedWithSetUp: string[];
}

/** Stores a folder's present files as a tree, and reads only those that have changed. */
export async function findWork(folder: Folder, known: string[]): Promise<FolderState> {
  const changes = await folder.changes();
  const written = new Set(folder.manifest.written);
  const { tracked = [], other = [] } = Object.groupBy(changes.keys(), (path) =>
    written.has(path) || folder.ledger.get(path)?.tracked ? "tracked" : "other",
  );
  const { added, ignored, nested } = await classify(folder, other, changes, known);
  const { present = [], gone = [] } = Object.groupBy([...tracked, ...added], (path) =>
    isFile(changes.get(path)) ? "present" : "gone",
  );
  folder.markWritten(present);
  const work = new Set(added);
  const { carried, repositories, withheld } = folder.manifest;
  const treeOnDisk = await storeTree(folder, present, gone, changes);
  return {
    ...(await withoutSetUp(folder, treeOnDisk)),
    treeOnDisk,
    setUp: pathsOf(folder.setUpEdits),
    ignored: [...carried, ...ignored],
    repositories: [...repositories, ...nested],
    withheld,
    changes,
    changedExtras: other.filter((path) => !work.has(path) && !changes.get(path)?.isDirectory()),
    nested,
  };
}

/** Sorts untracked paths into new work, ignored files and nested repositories. */
async function classify(folder: Folder, paths: string[], changes: Entries, known: string[]) {
  const carried = new Set(folder.manifest.carried);
  const isNewFolder = (path: string) => changes.get(path)?.isDirectory() && !folder.ledger.backed?.inside(path).length;
  const present = paths.filter((path) => isFile(changes.get(path)) || isNewFolder(path));
  const ignored = await ignoredBy(folder.git, present);
  const others = new Set(folder.manifest.repositories);
  // If the child takes a folder out of `.gitignore`, the copies that it was given there are still not its work.
  const isOwn = (path: string) =>
    !folder.ledger.get(path) && !isDependency(path) && !isCache(path) && !within(path, others);
  const isNew = (path: string) => !ignored.has(path) && (!within(path, carried) || isOwn(path));
  const repositories = new Set(present.filter((path) => path.endsWith("/.git") && isNew(path)).map(folderOf));
  const files = present.filter((path) => isFile(changes.get(path)) && !within(path, repositories));
  // An ignored file counts once the child has added it by force, or another tree has it.
  const forced = files.some((path) => ignored.has(path)) ? await forcedIn(folder, known) : new Set<string>();
  return {
    added: files.filter((path) => isNew(path) || (ignored.has(path) && forced.has(path))),
    ignored: [...ignored].filter((path) => !forced.has(path) && !ignored.has(folderOf(path)) && !within(path, carried)),
    nested: [...repositories],
  };
}

async function forcedIn(folder: Folder, known: string[]): Promise<Set<string>> {
  const staged = folder.borrower.stagedSince(folder.saved).catch(() => []);
  const others = known.map(async (tree) =>
    pathsOf((await diff(folder.git, folder.saved, tree)).filter(({ after }) => after)),
  );
  return new Set((await Promise.all([staged, ...others])).flat());
}

async function storeTree(folder: Folder, present: string[], gone: string[], changes: Entries): Promise<string> {
  // Git takes the attributes that aren't on disk from the index.
  const attributes = new Set([".gitattributes", ...present.flatMap(ancestors).map((path) => `${path}/.gitattributes`)]);
  const known = await filesIn(folder.git, folder.saved, [...present, ...gone, ...attributes]);
  const isSaved = (path: string) => {
    const blob = known.get(path);
    return blob !== undefined && versionAt(folder.path, path, [blob])?.mode === blob.mode;
  };
  if (!gone.some((path) => known.has(path)) && present.every(isSaved)) return await treeOf(folder.git, folder.saved);
  using temporary = temporaryFolder();
  const git = folder.git.withIndex(join(temporary.folder, "index"));
  const deleted = new Set(gone);
  await addToIndex(
    git,
    [...known].filter(([path]) => !deleted.has(path)),
  );
  await git.runOnPaths(["update-index", "--add", "--remove", "--replace"], present);
  // With core.fileMode off, git wouldn't notice a chmod.
  const isExecutable = (mode = 0) => Boolean(mode & 0o100);
  const chmodded = present.filter((path) => {
    const [now, before] = [changes.get(path), folder.ledger.get(path)];
    const was = isExecutable(before && modeOf(before.stamp || before.original));
    // A file that a merge brought may be executable on disk alone.
    return now?.isFile() && (before || !known.has(path)) && isExecutable(now.mode) !== was;
  });
  for (const [sign, paths] of Map.groupBy(chmodded, (path) => (isExecutable(changes.get(path)?.mode) ? "+" : "-"))) {
    await git.runOnPaths(["update-index", `--chmod=${sign}x`], paths);
  }
  const stored = await filesInIndex(git);
  return await editTree(git, folder.saved, new Map([...gone, ...present].map((path) => [path, stored.get(path)])));
}

/** Which of the paths, from the top of `git`, its ignore rules cover. */
export async function ignoredBy(git: Git, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  // The dot keeps git from reading a name as a pattern.
  const input = paths.map((path) => `./${path}\0`).join("");
  const found = await git.list(["check-ignore", "--no-index", "-z", "--stdin"], { input, lenient: true });
  return new Set(found.map((path) => path.slice(2)));
}
