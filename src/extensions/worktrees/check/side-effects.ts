/**
 * What a check or a set-up command writes is not the child's work. The folder's state is recorded before one runs, so
 * that its side effects can be reverted, even after a crash.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import {
  blockerOf,
  entryAt,
  entryIn,
  erase,
  isFile,
  onDisk,
  replaceFile,
  within,
} from "../../../workspace/git/paths.ts";
import { commit, diff } from "../../../workspace/git/trees.ts";
import { emptyFolders, makeFolders } from "../folder/empty.ts";
import type { Folder } from "../folder/folder.ts";
import { markTime } from "../folder/ledger.ts";
import { folderOf, stampOf } from "../folder/listing.ts";
import { noteSetUp } from "../folder/set-up.ts";
import { prepareTransfer } from "../transfer/transfer.ts";

interface RecordedState {
  time: number;
  /** The commit that has the folder's files. */
  saved: string;
  /**
   * The child's files. Each is backed up under its index in this list, because git may not give back the same bytes.
   */
  written: string[];
  changedExtras: string[];
  /** The child's empty folders. */
  folders?: string[];
}

const recordFolderOf = (folder: Folder) => join(folder.privateFolder, "before");

/** Records the folder's state for `revertSideEffects`, and returns the file system's time. */
export async function recordState(folder: Folder, saved: string): Promise<number> {
  const place = recordFolderOf(folder);
  erase(place);
  fs.mkdirSync(place, { recursive: true });
  const changes = await folder.changes();
  const folders = await emptyFolders(folder, changes);
  const changedExtras = [...changes].flatMap(([path, entry]) => (entry?.isDirectory() ? [] : path));
  const { written } = folder.manifest;
  for (const [index, path] of written.entries()) {
    if (!entryIn(folder.path, path)?.isFile()) continue;
    await fs.promises.copyFile(onDisk(folder.path, path), join(place, String(index)), fs.constants.COPYFILE_FICLONE);
  }
  const time = await markTime(join(place, "time"));
  replaceFile(
    join(place, "note.json"),
    JSON.stringify({ time, saved, written, changedExtras, folders } satisfies RecordedState),
  );
  return time;
}

/**
 * Reverts changes to tracked and untracked files since `recordState`, if that was called. Ignored files stay, and no
 * longer count as changed. With `keepsFiles`, so does every file that the child hasn't written. `onRevert` gets a
 * commit of the files as they were before the revert.
 */
export async function revertSideEffects(
  folder: Folder,
  { keepsFiles = false, onRevert }: { keepsFiles?: boolean; onRevert?: (commit: string) => Promise<void> } = {},
): Promise<void> {
  const place = recordFolderOf(folder);
  if (!fs.existsSync(join(place, "note.json"))) return;
  const before: RecordedState = JSON.parse(fs.readFileSync(join(place, "note.json"), "utf8"));
  const written = new Set(before.written);
  const state = await folder.snapshot();
  const all = await diff(folder.git, state.tree, before.saved);
  const reverted = all.filter(({ path }) => !keepsFiles || written.has(path));
  if (reverted.length > 0) {
    await onRevert?.(await commit(folder.git, state.tree, [before.saved], "Record what the check wrote"));
    using transfer = await prepareTransfer(folder, reverted, { name: "residue" });
    transfer.apply({ skipClashes: true });
  }
  for (const [index, path] of before.written.entries()) {
    const entry = entryIn(folder.path, path);
    if (entry?.isFile() && entry.ctimeMs > before.time) putBack(join(place, String(index)), folder, path);
  }
  const folders = new Set(before.folders);
  makeFolders(folder.top, [...folders]);

  const { manifest, ledger } = folder;
  const [extras, repositories] = [new Set(before.changedExtras), new Set(manifest.repositories)];
  const changes = reverted.length > 0 ? await folder.changes() : state.changes;
  // An ignored file that the command rewrote can be made again, so it no longer counts as the child's.
  const isChilds = (path: string) =>
    written.has(path) ||
    folders.has(path) ||
    (extras.has(path) && (within(path, repositories) || (changes.get(path)?.ctimeMs ?? 0) <= before.time));
  const sideEffects = [...changes].filter(([path]) => !isChilds(path));
  for (const [path, entry] of sideEffects) {
    const tracked = ledger.get(path)?.tracked ?? false;
    if (isFile(entry) || entry?.isDirectory())
      ledger.entries.set(path, { stamp: stampOf(entry), original: "", tracked });
    else ledger.entries.delete(path);
  }
  const added = keepsFiles ? all.filter(({ path, after }) => !after && !written.has(path)).map(({ path }) => path) : [];
  manifest.carried = [...new Set([...manifest.carried, ...added, ...state.nested.filter((path) => !isChilds(path))])];
  manifest.repositories = [...new Set([...manifest.repositories, ...(keepsFiles ? state.nested : [])])];
  manifest.written = before.written;
  if (keepsFiles) {
    const changed = await diff(folder.git, before.saved, state.tree);
    await noteSetUp(
      folder,
      changed.filter(({ path }) => !written.has(path)),
    );
  }
  if (sideEffects.length > 0 && folder.exists) folder.persist();
  erase(place);
}

function putBack(copy: string, folder: Folder, path: string): void {
  if (!isFile(entryAt(copy)) || blockerOf(folder.path, path)) return;
  fs.mkdirSync(onDisk(folder.top, folderOf(path)), { recursive: true });
  erase(onDisk(folder.top, path));
  fs.copyFileSync(copy, onDisk(folder.top, path), fs.constants.COPYFILE_EXCL);
}
