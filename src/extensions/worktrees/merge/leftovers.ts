/** Finds the changes in a worktree's folder that its commit doesn't have. */
import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { repositoryAt } from "../../../workspace/git/folders.ts";
import { ancestors, entryIn, isFile, named, onDisk, readable, within } from "../../../workspace/git/paths.ts";
import { diff, pathsOf } from "../../../workspace/git/trees.ts";
import { irreplaceable, isCache, isDependency, isPackageManifest } from "../folder/extras.ts";
import type { Folder } from "../folder/folder.ts";
import { folderOf, stampOf } from "../folder/listing.ts";
import { type FolderState, ignoredBy } from "../folder/work.ts";
import type { Refs } from "../site.ts";

/** The files that the child changed in the parent's submodules and other repositories, apart from what those ignore. */
export async function editsInRepositories(folder: Folder, { changedExtras }: FolderState): Promise<string[]> {
  const { manifest, worktree } = folder;
  const checkout = worktree.sources.at(-1) ?? "";
  const tops = new Set([...manifest.repositories, ...manifest.gitFolders.map(folderOf)]);
  const changed = changedExtras.filter((path) => within(path, tops) && !isSameFile(folder.path, checkout, path));
  const byRepository = Map.groupBy(changed, (path) => ancestors(path).findLast((each) => tops.has(each)) ?? path);
  const edits = [...byRepository].map(async ([inner, paths]) => {
    const top = join(checkout, readable(inner));
    const repository = repositoryAt(top);
    if (repository?.top !== top) return paths;
    const git = folder.git.at(top, { GIT_DIR: repository.own, GIT_WORK_TREE: top });
    const fromTop = (path: string) => path.slice(inner.length + 1);
    const ignored = await ignoredBy(git, paths.map(fromTop)).catch(() => new Set());
    return paths.filter((path) => !ignored.has(fromTop(path)));
  });
  return (await Promise.all(edits)).flat();
}

/**
 * The files that the child changed in a way that git normalises away, such as their line ends. They count only while
 * the parent's file at `top` is still the one that was copied.
 */
export async function unseenEdits(folder: Folder, top: string, { base, saved }: Refs): Promise<string[]> {
  const { ledger, manifest } = folder;
  const isAsCopied = (path: string) => ledger.get(path)?.original === stampOf(entryIn(top, path));
  const isEdited = (path: string) =>
    isAsCopied(path) && entryIn(folder.path, path)?.isFile() && !isSameFile(folder.path, top, path);
  const edited = manifest.written.filter((path) => ledger.get(path)?.original && isEdited(path));
  if (edited.length === 0) return [];
  const seen = new Set(pathsOf(await diff(folder.git, base, saved)));
  return edited.filter((path) => !seen.has(path));
}

/** The reason to keep a folder for the ignored files that the child changed, if there is one. */
export function changedIgnored(folder: Folder, { changedExtras, changes, ignored }: FolderState): string | undefined {
  const checkout = folder.worktree.sources.at(-1) ?? "";
  const files = changedExtras.filter((path) => isFile(changes.get(path)));
  const own = irreplaceable([folder.path, checkout], files).filter((path) => !isSameFile(folder.path, checkout, path));
  return own.length > 0 ? `it changed files that git ignores: ${namedByRoot(own, ignored)}` : undefined;
}

/** Whether the child has installed packages that its merged `files` ask for. The parent then lacks them. */
export function hasInstalled({ changedExtras }: FolderState, files: string[]): boolean {
  return files.some(isPackageManifest) && changedExtras.some((path) => isDependency(path) && !isCache(path));
}

/**
 * Names paths for a message. A build has thousands of files, so more than three under one root are given as a count.
 */
export function namedByRoot(paths: string[], roots: string[]): string {
  const all = new Set(roots);
  const groups = Map.groupBy(paths, (path) => ancestors(path).find((folder) => all.has(folder)) ?? path);
  return named([...groups].flatMap(([root, inner]) => (inner.length > 3 ? `${root}/ (${inner.length} files)` : inner)));
}

function isSameFile(one: string, other: string, path: string): boolean {
  const [a, b] = [entryIn(one, path), entryIn(other, path)];
  if (!isFile(a) || !isFile(b)) return !isFile(a) && !isFile(b);
  const content = (top: string, entry: Stats) =>
    entry.isFile() ? readFileSync(onDisk(top, path)) : readlinkSync(onDisk(top, path), "buffer");
  return a.size === b.size && !((a.mode ^ b.mode) & 0o170100) && content(one, a).equals(content(other, b));
}
