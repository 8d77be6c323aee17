/**
 * A folder is thin while some of its tracked files come from a backing, and whole once it has its own copies of all.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import { ancestors, blockerOf, entryAt, entryIn, erase, onDisk, within } from "../../../workspace/git/paths.ts";
import { filesIn } from "../../../workspace/git/trees.ts";
import { removeFolder } from "../../../workspace/shell/remove.ts";
import { checkOutFiles } from "../transfer/check-out.ts";
import type { BackedFiles, Backing } from "./backing.ts";
import { Copier } from "./copier.ts";
import type { Folder } from "./folder.ts";
import { Ledger } from "./ledger.ts";
import { type Entries, folderOf, isFolderStamp, type Listing, stampOf, timeSlicer } from "./listing.ts";

/**
 * The backed files that were deleted along with their folder. The overlay marks a deleted folder with a whiteout. A
 * folder that was deleted and made again has none, and is recognised by the backing's files missing from the mount.
 */
export function deletedWithFolders(folder: Folder, backed: BackedFiles, changes: Entries, mounted?: Backing): string[] {
  const { path: real, top, ledger } = folder;
  const isAbsent = (path: string) => !entryIn(real, path);
  const wasMadeAgain = (path: string) => {
    const sample = mounted?.has.inside(path).find(isAbsent);
    return sample !== undefined && !entryIn(top, sample);
  };
  const known = ledger.entries.keys().filter((path) => isFolderStamp(ledger.entries.get(path)?.stamp ?? ""));
  return [...new Set([...changes.keys(), ...known])]
    .filter((path) => backed.inside(path).length > 0 && (!entryIn(real, path)?.isDirectory() || wasMadeAgain(path)))
    .flatMap((path) => backed.within(path).filter(isAbsent));
}

/** A reused backing may have files that this worktree shouldn't. This deletes them from the new mount. */
export function hideUnwantedBacked(folder: Folder, { has }: Backing): void {
  const { path: real, top, ledger, manifest } = folder;
  const written = new Set(manifest.written);
  for (const path of has.files.keys()) {
    const isWanted = ledger.backed?.files.has(path) && !written.has(path);
    if (isWanted || entryIn(real, path) || !entryIn(top, path)) continue;
    fs.rmSync(onDisk(top, path));
    for (const above of ancestors(path).reverse()) {
      if (!ledger.entries.has(above) && fs.readdirSync(onDisk(top, above)).length === 0)
        fs.rmdirSync(onDisk(top, above));
    }
  }
}

/** The files that the folder still has from a backing. */
export async function stillBacked(folder: Folder): Promise<Listing> {
  const { entries, backed } = folder.ledger;
  const changes = await folder.changes();
  return new Map(backed?.files.entries().filter(([path]) => !changes.has(path) && !entries.has(path)));
}

/** Copies backed files into the folder: from the user's checkout or, if they have changed there, from git. */
export async function copyIn(folder: Folder, files: Listing): Promise<void> {
  const { ledger, worktree, git } = folder;
  // They are written elsewhere and then moved in, since a file that a crash left half written would look like the
  // child's work.
  const aside = join(folder.privateFolder, "aside");
  const copies = join(aside, "files");
  await removeFolder(aside);
  fs.mkdirSync(copies, { recursive: true });
  const outdated = await new Copier(worktree.sources.at(-1) ?? "", copies, new Ledger()).copy(files, true);
  await checkOutFiles(git, await filesIn(git, folder.saved, outdated), aside);

  const record = (path: string, original: string) =>
    ledger.entries.set(path, { stamp: stampOf(entryAt(onDisk(folder.path, path))), original, tracked: true });
  const [yieldIfDue, rendered] = [timeSlicer(), new Set(outdated)];
  for (const [above, paths] of Map.groupBy(files.keys(), folderOf)) {
    // A running command may write or delete any of them meanwhile.
    if (blockerOf(folder.path, `${above}/`)) continue;
    fs.mkdirSync(onDisk(folder.path, above), { recursive: true });
    for (const each of ancestors(`${above}/`)) if (!ledger.entries.has(each)) record(each, "");
    for (const path of paths) {
      if (entryAt(onDisk(folder.path, path)) || !entryAt(onDisk(copies, path))) continue;
      fs.renameSync(onDisk(copies, path), onDisk(folder.path, path));
      record(path, rendered.has(path) ? "" : (files.get(path) ?? ""));
    }
    await yieldIfDue();
  }
  await removeFolder(aside);
}

/** Once the backing is gone, the whiteouts of its deleted files would show as files. */
export async function removeWhiteouts(folder: Folder): Promise<void> {
  const large = new Set(folder.manifest.large);
  const leading = new Set(folder.manifest.large.flatMap(ancestors));
  for (const [path, entry] of await folder.changes()) {
    if (entry?.isCharacterDevice() && !leading.has(path) && !within(path, large)) erase(onDisk(folder.path, path));
  }
}
