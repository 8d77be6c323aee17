/** Changes several files of a checkout, all or none. */
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { ancestors, blockerOf, entryAt, erase, isFile, onDisk } from "../../../workspace/git/paths.ts";
import { folderOf } from "../folder/listing.ts";

/**
 * The prefix of the staging folder at a checkout's top. It holds the new files, and the old ones until all are
 * replaced.
 */
export const STAGE = ".covey-merge-";

export interface NewFile {
  path: string;
  /** The file to copy. */
  from: Buffer;
  /** By default, the mode is that of the file being replaced, or else that of `from`. */
  isExecutable?: boolean;
}

export class AtomicWrite implements Disposable {
  readonly #top: string;
  readonly #stage: string;
  readonly #files: NewFile[] = [];

  /** What a crash left under the same `name` is removed. */
  constructor(top: string, name: string) {
    this.#top = top;
    this.#stage = join(top, STAGE + name);
    erase(this.#stage);
  }

  /** Copies a file to the checkout's disk now, so that a full disk stops a merge before it has changed anything. */
  async stage(file: NewFile): Promise<void> {
    const staged = this.#place("new", this.#files.push(file) - 1);
    if (fs.lstatSync(file.from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file.from, "buffer"), staged);
    else await copyFile(file.from, staged, fs.constants.COPYFILE_FICLONE);
  }

  /**
   * Deletes and replaces files, apart from the `skipped`, synchronously. If another process writes to any of them
   * meanwhile, everything is rolled back and those files are returned.
   */
  run(deleted: string[], skipped: ReadonlySet<string>, folders: string[]): string[] {
    const undo: (() => void)[] = [];
    const replaced: { path: string; old: fs.Stats; kept: string }[] = [];
    const keep = (path: string, old: fs.Stats, move: (from: Buffer, to: string) => void) => {
      const kept = this.#place("old", replaced.length);
      move(onDisk(this.#top, path), kept);
      replaced.push({ path, old, kept });
      undo.push(() => {
        fs.mkdirSync(onDisk(this.#top, folderOf(path)), { recursive: true });
        fs.renameSync(kept, onDisk(this.#top, path));
      });
    };

    let written: string[] | undefined;
    try {
      for (const path of deleted) {
        const old = entryAt(onDisk(this.#top, path));
        if (skipped.has(path) || !isFile(old)) continue;
        keep(path, old, fs.renameSync);
        this.#prune(path);
      }
      for (const [index, file] of this.#files.entries()) {
        if (skipped.has(file.path)) continue;
        const [staged, target] = [this.#place("new", index), onDisk(this.#top, file.path)];
        const old = entryAt(target);
        matchMode(staged, file, old);
        if (old?.isDirectory()) erase(target);
        if (isFile(old)) keep(file.path, old, old.isFile() ? linkOrMove : fs.renameSync);
        else undo.push(() => this.#takeOut(file.path));
        fs.mkdirSync(onDisk(this.#top, folderOf(file.path)), { recursive: true });
        fs.renameSync(staged, target);
      }
      for (const path of folders) {
        if (entryAt(onDisk(this.#top, path)) || blockerOf(this.#top, path)) continue;
        fs.mkdirSync(onDisk(this.#top, path), { recursive: true });
        undo.push(() => this.#prune(`${path}/`));
      }
      written = replaced.filter(({ old, kept }) => !isUnchanged(old, fs.lstatSync(kept))).map(({ path }) => path);
      return written;
    } finally {
      if (written?.length !== 0) for (const step of undo.reverse()) step();
    }
  }

  [Symbol.dispose](): void {
    erase(this.#stage);
  }

  #place(kind: string, index: number): string {
    if (!entryAt(this.#stage)) {
      fs.mkdirSync(this.#stage);
      fs.writeFileSync(join(this.#stage, ".gitignore"), "*\n");
    }
    return join(this.#stage, `${kind}-${index}`);
  }

  #takeOut(path: string): void {
    if (entryAt(onDisk(this.#top, path))) fs.rmSync(onDisk(this.#top, path));
    this.#prune(path);
  }

  #prune(path: string): void {
    try {
      for (const folder of ancestors(path).reverse()) fs.rmdirSync(onDisk(this.#top, folder));
    } catch {
      // The first folder that isn't empty ends the climb.
    }
  }
}

/** With a hard link the file is never missing, but not every file system has them. */
function linkOrMove(from: Buffer, to: string): void {
  try {
    fs.linkSync(from, to);
  } catch {
    fs.renameSync(from, to);
  }
}

function isUnchanged(a: fs.Stats, b: fs.Stats): boolean {
  return a.mtimeMs === b.mtimeMs && a.size === b.size;
}

/** Keeps the old file's owner and permissions, since git knows only whether a file is executable. */
function matchMode(staged: string, { isExecutable }: NewFile, old: fs.Stats | undefined): void {
  const fresh = fs.lstatSync(staged);
  if (!fresh.isFile()) return;
  const { mode, uid, gid } = old?.isFile() ? old : fresh;
  const isRight = isExecutable === undefined || isExecutable === Boolean(mode & 0o100);
  if (process.getuid?.() === 0 && (uid !== fresh.uid || gid !== fresh.gid)) fs.chownSync(staged, uid, gid);
  fs.chmodSync(staged, isRight ? mode & 0o777 : (mode & 0o666) | (isExecutable ? (mode & 0o444) >> 2 : 0));
}
