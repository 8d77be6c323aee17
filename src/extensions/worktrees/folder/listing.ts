/**
 * Lists folders and finds what has changed in them. A stamp is a string made from a file's metadata, which changes
 * whenever the file does. Paths are raw, from the top of the folder.
 */
import { execFile } from "node:child_process";
import { chmodSync, type Stats, utimesSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Refusal } from "../../../core/errors.ts";
import { namesIn } from "../../../workspace/files/entries.ts";
import { entryAt, entryIn, isFile, onDisk, readable, temporaryFolder, within } from "../../../workspace/git/paths.ts";
import { safeFolders } from "../../../workspace/shell/process.ts";

/** Stamps by path. A folder comes before what is in it. */
export type Listing = Map<string, string>;

/** Entries by path. One that is gone is undefined. */
export type Entries = Map<string, Stats | undefined>;

export interface Size {
  files: number;
  bytes: number;
}

const SLICE_MS = 10;

/** The environment for system programs such as `find`. Its PATH has no folder in which a project could plant one. */
export const SYSTEM_ENV = { PATH: ["/usr/bin", "/bin", ...safeFolders(process.env)].join(delimiter) };

export function stampOf(entry: Stats | undefined): string {
  if (!entry) return "";
  const { ino, mode, birthtimeMs, ctimeMs, mtimeMs, size } = entry;
  return entry.isDirectory()
    ? `folder ${mode} ${ino} ${birthtimeMs}`
    : `file ${mode} ${ino} ${ctimeMs} ${mtimeMs} ${size}`;
}

export function isFolderStamp(stamp: string): boolean {
  return stamp.startsWith("folder");
}

export function modeOf(stamp: string): number {
  return Number(stamp.split(" ")[1]);
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/**
 * For long loops of synchronous calls: await what the returned function gives, and other agents get a turn every 10 ms.
 */
export function timeSlicer(): () => Promise<void> | undefined {
  let due = performance.now() + SLICE_MS;
  return () => {
    if (performance.now() < due) return undefined;
    return setImmediate().then(() => {
      due = performance.now() + SLICE_MS;
    });
  };
}

/** The paths in a folder. One that is gone or another user's has none. */
function pathsIn(top: string, folder: string): string[] {
  return namesIn(onDisk(top, folder), "latin1").map((name) => (folder ? `${folder}/${name}` : name));
}

export interface TreeListing extends Size {
  listing: Listing;
  /** When any of it last changed. */
  changedAt: number;
  /** False if it stopped at the limit. */
  isWhole: boolean;
}

/** Lists `start`, which is empty for the top, and all below it. */
export async function listTree(
  top: string,
  start: string,
  skips: (path: string) => boolean,
  limit?: Size,
): Promise<TreeListing> {
  const found: TreeListing = { listing: new Map(), files: 0, bytes: 0, changedAt: 0, isWhole: true };
  const yieldIfDue = timeSlicer();
  const queue = [start];
  for (const path of queue) {
    const entry = path && skips(path) ? undefined : entryAt(onDisk(top, path));
    if (!entry || !(entry.isDirectory() || entry.isFile() || entry.isSymbolicLink())) continue;
    if (path) found.listing.set(path, stampOf(entry));
    found.changedAt = Math.max(found.changedAt, entry.ctimeMs);
    found.files++;
    if (isFile(entry)) found.bytes += entry.size;
    else for (const inner of pathsIn(top, path)) queue.push(inner);
    if (limit && (queue.length > limit.files || found.bytes > limit.bytes)) return { ...found, isWhole: false };
    if (found.files % 100 === 0) await yieldIfDue();
  }
  return found;
}

/** The paths below `starts` that changed after `time`. `find` looks at a large tree three times as fast as Node does. */
export async function newerThan(top: string, starts: string[], time: number): Promise<string[]> {
  using temporary = temporaryFolder();
  const marker = join(temporary.folder, "marker");
  writeFileSync(marker, "");
  utimesSync(marker, time / 1000, time / 1000);
  const args = [...starts.map((path) => `./${readable(path)}`), "-cnewer", marker, "-print0"];
  const options = { cwd: top, env: SYSTEM_ENV, encoding: "latin1", maxBuffer: Infinity } as const;
  const output = await new Promise<string>((resolve, reject) => {
    execFile("find", args, options, (error, stdout) => {
      // The status is 1 after a folder that vanished or can't be read.
      if (!error || error.code === 1) resolve(stdout);
      else reject(new Refusal(`Can't look for changed files in ${top}: ${error.code ?? error.signal}`));
    });
  });
  return output
    .split("\0")
    .slice(0, -1)
    .map((path) => path.replace(/^\.\/*/, ""));
}

export interface KnownState {
  /** A file that has changed did so after this time. */
  time: number;
  paths: Iterable<string>;
  stampOf(path: string): string | undefined;
  /** Paths that count as changed in any case. */
  unsure: Iterable<string>;
  skips(path: string): boolean;
}

/** How a folder differs from what is known of it. Only what `find` reports is looked at again. */
export async function changesIn(top: string, known: KnownState): Promise<Entries> {
  const newer = new Set((await newerThan(top, [""], known.time)).filter((path) => !known.skips(path)));
  const changes: Entries = new Map();
  const opened = new Set<string>();
  const queue = new Set(newer);
  const yieldIfDue = timeSlicer();
  for (const path of queue) {
    const entry = entryAt(onDisk(top, path));
    if (path && stampOf(entry) !== known.stampOf(path)) changes.set(path, entry);
    // The files of a folder that was moved here keep their times.
    if (entry?.isDirectory() && (newer.has(path) || changes.has(path))) {
      opened.add(path);
      // The files of a folder that can't be read would look deleted.
      if ((entry.mode & 0o500) !== 0o500) chmodSync(onDisk(top, path), entry.mode | 0o500);
      for (const inner of pathsIn(top, path)) if (!known.skips(inner)) queue.add(inner);
    }
    await yieldIfDue();
  }
  const paths = [...known.paths].filter((path) => !queue.has(path));
  for (const path of paths) if (opened.has(folderOf(path))) changes.set(path, undefined);
  const gone = new Set(changes.keys().filter((path) => isFolderStamp(known.stampOf(path) ?? "") && !opened.has(path)));
  if (gone.size > 0) for (const path of paths) if (within(path, gone)) changes.set(path, undefined);
  for (const path of known.unsure) if (!changes.has(path)) changes.set(path, entryIn(top, path));
  return changes;
}
