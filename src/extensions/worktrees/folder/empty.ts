/** Git can't store a folder with no tracked file in it, so these are handled separately. */
import { mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { ancestors, blockerOf, entryIn, isFile, onDisk, within } from "../../../workspace/git/paths.ts";
import type { Change } from "../../../workspace/git/trees.ts";
import { isCache } from "./extras.ts";
import type { Folder } from "./folder.ts";
import type { Entries } from "./listing.ts";
import { ignoredBy } from "./work.ts";

/** The empty folders that the child has made, and that git doesn't ignore. */
export async function emptyFolders({ git, ledger, manifest }: Folder, changes: Entries): Promise<string[]> {
  const filled = new Set(manifest.written.filter((path) => isFile(changes.get(path))).flatMap(ancestors));
  const others = new Set([...manifest.carried, ...manifest.repositories]);
  const isNew = (path: string) => !ledger.get(path) && !ledger.backed?.inside(path).length;
  const isOwn = (path: string) => !within(path, others) && !/(^|\/)\.git(\/|$)/i.test(path);
  const made = [...changes.keys()].filter(
    (path) => changes.get(path)?.isDirectory() && !filled.has(path) && isNew(path) && isOwn(path),
  );
  // Ignore rules often miss a tool's folder: they name only its files, or it has a `.gitignore` of its own.
  const rules = made.map((path) => `${path}/.gitignore`).filter((path) => changes.get(path));
  const ignored = await ignoredBy(git, [...made, ...rules]);
  const used = new Set(
    changes
      .keys()
      .filter((path) => isFile(changes.get(path)))
      .flatMap(ancestors),
  );
  const isTools = (path: string) => ignored.has(`${path}/.gitignore`) || (isCache(path) && used.has(path));
  return made.filter((path) => !ignored.has(path) && !isTools(path));
}

/**
 * The folders around deleted files that the child still has. A merge would otherwise remove them once they are empty.
 */
export function keptFolders({ top }: Folder, changes: Change[]): string[] {
  const around = new Set(changes.flatMap(({ path, after }) => (after ? [] : ancestors(path))));
  return [...around].filter((path) => entryIn(top, path)?.isDirectory());
}

/** The folders that are missing under `top`, except where a file is in the way. */
export function missingFolders(top: string, paths: string[]): string[] {
  return paths.filter((path) => !entryIn(top, path) && !blockerOf(top, path));
}

export function makeFolders(top: string, paths: string[]): void {
  for (const path of missingFolders(top, paths)) mkdirSync(onDisk(top, path), { recursive: true });
}

/** Removes only those that are empty. */
export function removeFolders(top: string, paths: string[]): void {
  for (const path of paths.toSorted().reverse()) {
    if (entryIn(top, path)?.isDirectory() && readdirSync(onDisk(top, path)).length === 0) rmdirSync(onDisk(top, path));
  }
}
