/** Changes several files of a checkout, all or none. */
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { ancestors, blockerOf, entryAt, erase, isFile, onDisk } from "../../../workspace/git/paths.ts";
import { folderOf } from "../folder/listing.ts";

/** Begins the name of the folder at a checkout's top where new files wait, and old ones are kept until all are in. */
export const STAGE = ".covey-merge-";

export interface NewFile {
  path: string;
  /** Has its content. */
  from: Buffer;
  /** Absent: as the file that it replaces, or else as `from`. */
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

  /** Takes the room on the checkout's disk now, so that a full disk stops a merge before it has changed anything. */
  async stage(file: NewFile): Promise<void> {
    const staged = this.#place("new", this.#files.push(file) - 1);
    if (fs.lstatSync(file.from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file.from, "buffer"), staged);
    else await copyFile(file.from, staged, fs.constants.COPYFILE_FICLONE);
  }

  /**
   * Deletes and replaces files, apart from the `skipped`. Nothing in it waits. If someone writes to one of them even so,
   * all are put back, and that one is returned.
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

/** With a link the file is never missing, but not every file system has them. */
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

/** Git knows only whether a file is executable. A private file stays private, and its owner's. */
function matchMode(staged: string, { isExecutable }: NewFile, old: fs.Stats | undefined): void {
  const fresh = fs.lstatSync(staged);
  if (!fresh.isFile()) return;
  const { mode, uid, gid } = old?.isFile() ? old : fresh;
  const isRight = isExecutable === undefined || isExecutable === Boolean(mode & 0o100);
  if (process.getuid?.() === 0 && (uid !== fresh.uid || gid !== fresh.gid)) fs.chownSync(staged, uid, gid);
  fs.chmodSync(staged, isRight ? mode & 0o777 : (mode & 0o666) | (isExecutable ? (mode & 0o444) >> 2 : 0));
}
