/**
 * A child's changes to ignored files don't merge, so they mustn't make a check pass. They are stashed while a check
 * runs. Their list is stored first, so that they are restored after a crash too.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import { blockerOf, entryAt, onDisk, replaceFile, withAncestors, within } from "../../../workspace/git/paths.ts";
import { removeFolder } from "../../../workspace/shell/remove.ts";
import { isCache, isDependency } from "../folder/extras.ts";
import type { Folder } from "../folder/folder.ts";
import { folderOf, stampOf } from "../folder/listing.ts";
import type { FolderState } from "../folder/work.ts";

const stashFolderOf = (folder: Folder) => join(folder.privateFolder, "ignored");

/** Moves the changed ignored files away, and returns their paths. With `keepsPackages`, installed packages stay. */
export function stashIgnored(folder: Folder, { changes, ignored }: FolderState, keepsPackages: boolean): string[] {
  const { manifest, ledger } = folder;
  const [roots, repositories] = [new Set(ignored), new Set(manifest.repositories)];
  const work = new Set(manifest.written.flatMap(withAncestors));
  const stays = (path: string) => work.has(path) || within(path, repositories) || (keepsPackages && isDependency(path));
  const changed = new Set(changes.keys().filter((path) => within(path, roots) && !stays(path)));
  const files = [...changed].filter((path) => !changes.get(path)?.isDirectory() && !isCache(path));
  if (files.length === 0) return [];

  const paths = [...changed].filter((path) => changes.get(path) && !within(folderOf(path), changed));
  const place = stashFolderOf(folder);
  fs.mkdirSync(place, { recursive: true });
  replaceFile(join(place, "paths.json"), JSON.stringify(paths));
  for (const [index, path] of paths.entries()) fs.renameSync(onDisk(folder.path, path), join(place, String(index)));
  // Once they are out of the ledger, the next refresh copies the parent's versions in.
  for (const path of ledger.entries.keys()) if (within(path, changed)) ledger.entries.delete(path);
  return files;
}

/** Puts the stashed files back, replacing whatever the check left at their paths. */
export async function restoreIgnored(folder: Folder): Promise<void> {
  const place = stashFolderOf(folder);
  if (!fs.existsSync(join(place, "paths.json"))) return;
  const paths: string[] = JSON.parse(fs.readFileSync(join(place, "paths.json"), "utf8"));
  for (const [index, path] of paths.entries()) {
    const [kept, target] = [join(place, String(index)), onDisk(folder.path, path)];
    if (!entryAt(kept) || blockerOf(folder.path, path)) continue;
    fs.mkdirSync(onDisk(folder.path, folderOf(path)), { recursive: true });
    if (entryAt(target)) fs.renameSync(target, `${kept}-checked`);
    fs.renameSync(kept, target);
  }
  const { entries } = folder.ledger;
  const moved = new Set(paths);
  for (const [path, { original }] of entries) {
    if (!within(path, moved)) continue;
    // The check wrote this file too, so it can be made again and is no reason to keep the folder.
    const entry = original === "" ? entryAt(onDisk(folder.path, path)) : undefined;
    if (entry?.isFile()) entries.set(path, { stamp: stampOf(entry), original, tracked: false });
    else entries.delete(path);
  }
  folder.persist();
  fs.rmSync(join(place, "paths.json"));
  await removeFolder(place);
}
