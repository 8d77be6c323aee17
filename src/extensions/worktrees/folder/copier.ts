/** Copies a parent's files as they are on disk, with their bytes, modes and times, so that its builds stay up to date. */
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { blockerOf, bytesOf, entryAt, erase, onDisk, raw, withAncestors } from "../../../workspace/git/paths.ts";
import type { Ledger } from "./ledger.ts";
import { folderOf, isFolderStamp, type Listing, modeOf, stampOf, timeSlicer } from "./listing.ts";
import type { Relocation } from "./relocation.ts";

/** Up to this size, one read and one write are fastest. A larger file is cloned, where the file system can. */
const SMALL_BYTES = 2 ** 20;

export class Copier {
  readonly #from: string;
  readonly #to: string;
  readonly #ledger: Ledger;
  readonly #relocation: Relocation | undefined;
  /** Known to be folders, and not links to elsewhere. */
  readonly #folders = new Set([""]);

  constructor(from: string, to: string, ledger: Ledger, relocation?: Relocation) {
    this.#from = from;
    this.#to = to;
    this.#ledger = ledger;
    this.#relocation = relocation;
  }

  /** Deletes copies. A folder stays while anything else is in it. */
  remove(paths: string[]): void {
    for (const path of paths.toSorted().reverse()) {
      const isFolder = isFolderStamp(this.#ledger.entries.get(path)?.stamp ?? "");
      if (!blockerOf(this.#to, path)) {
        const target = onDisk(this.#to, path);
        if (!isFolder) erase(target);
        else if (entryAt(target)?.isDirectory() && fs.readdirSync(target).length > 0) continue;
        else erase(target);
      }
      this.#ledger.entries.delete(path);
    }
  }

  /** Copies what the ledger lacks. Returns the files that have changed since they were listed, and were left out. */
  async copy(listing: Listing, tracked: boolean, signal?: AbortSignal): Promise<string[]> {
    const outdated: string[] = [];
    const yieldIfDue = timeSlicer();
    for (const [path, original] of listing) {
      if (this.#ledger.entries.has(path) || !this.#makeFolder(folderOf(path))) continue;
      if (isFolderStamp(original)) {
        if (this.#makeFolder(path, modeOf(original))) this.#record(path, original, tracked);
        continue;
      }
      const copied = this.#copyFile(path, original, tracked);
      if (!(typeof copied === "boolean" ? copied : await copied)) outdated.push(path);
      const pause = yieldIfDue();
      if (pause) await pause.then(() => signal?.throwIfAborted());
    }
    return outdated;
  }

  /** Adds a folder and its ancestors to the ledger, when something else has made them. */
  recordFolders(path: string): void {
    for (const each of withAncestors(path)) if (!this.#ledger.entries.has(each)) this.#record(each, "", false);
  }

  #record(path: string, original: string, tracked: boolean, relocated?: boolean): void {
    const stamp = stampOf(entryAt(onDisk(this.#to, path)));
    this.#ledger.entries.set(path, { stamp, original, tracked });
    if (relocated) this.#ledger.relocated.add(path);
  }

  #makeFolder(path: string, mode = 0o777): boolean {
    if (this.#folders.has(path)) return true;
    if (!this.#makeFolder(folderOf(path))) return false;
    const entry = entryAt(onDisk(this.#to, path));
    if (entry && !entry.isDirectory()) return false;
    if (!entry) fs.mkdirSync(onDisk(this.#to, path), mode | 0o700);
    this.#folders.add(path);
    return true;
  }

  #copyFile(path: string, original: string, tracked: boolean): boolean | Promise<boolean> {
    const [from, to] = [onDisk(this.#from, path), onDisk(this.#to, path)];
    if ((modeOf(original) & fs.constants.S_IFMT) === fs.constants.S_IFLNK) {
      const entry = entryAt(from);
      if (!entry || stampOf(entry) !== original) return false;
      const target = fs.readlinkSync(from, "latin1");
      const moved = this.#relocation?.link(path, target) ?? target;
      fs.symlinkSync(bytesOf(moved), to);
      fs.lutimesSync(to, entry.atimeMs / 1000, entry.mtimeMs / 1000);
      this.#record(path, original, tracked, moved.includes(raw(this.#to)));
      return true;
    }

    const read = readSmall(from);
    if (!read || stampOf(read.entry) !== original) return false;
    if (!read.bytes) return this.#copyLarge(path, read.entry, tracked);
    const bytes = (!tracked && this.#relocation?.content(path, read.bytes)) || read.bytes;
    const file = fs.openSync(to, "wx");
    try {
      fs.writeFileSync(file, bytes);
      fs.fchmodSync(file, read.entry.mode & 0o777);
      fs.futimesSync(file, read.entry.atimeMs / 1000, read.entry.mtimeMs / 1000);
      this.#ledger.entries.set(path, { stamp: stampOf(fs.fstatSync(file)), original, tracked });
      if (bytes !== read.bytes) this.#ledger.relocated.add(path);
    } finally {
      fs.closeSync(file);
    }
    return true;
  }

  async #copyLarge(path: string, entry: fs.Stats, tracked: boolean): Promise<boolean> {
    const [from, to] = [onDisk(this.#from, path), onDisk(this.#to, path)];
    const isIntact = () => stampOf(entryAt(from)) === stampOf(entry);
    await copyFile(from, to, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL).catch((error) => {
      if (isIntact()) throw error;
    });
    if (!isIntact()) {
      erase(to);
      return false;
    }
    const relocated = !tracked && this.#relocation?.file(path, to);
    fs.utimesSync(to, entry.atimeMs / 1000, entry.mtimeMs / 1000);
    this.#record(path, stampOf(entry), tracked, relocated);
    return true;
  }
}

/**
 * Reads a file, without `bytes` if it is large. `entry` is taken after the read, so it shows any change made meanwhile.
 * Returns undefined if the file can't be read.
 */
function readSmall(path: Buffer): { entry: fs.Stats; bytes?: Buffer } | undefined {
  let file: number;
  try {
    file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  } catch (error) {
    if (["EMFILE", "ENFILE"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return undefined;
  }
  try {
    const length = fs.readSync(file, BUFFER);
    const entry = fs.fstatSync(file);
    return { entry, bytes: length === entry.size ? BUFFER.subarray(0, length) : undefined };
  } catch {
    return undefined;
  } finally {
    fs.closeSync(file);
  }
}

const BUFFER = Buffer.allocUnsafeSlow(SMALL_BYTES);
