import { createHash } from "node:crypto";
import {
  lstatSync,
  mkdtempSync,
  type PathLike,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { someOf } from "../../core/text.ts";

/**
 * Converts to raw text, which has one character for each byte. Paths from git are kept raw, because file names needn't
 * be UTF-8.
 */
export function raw(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function bytesOf(rawText: string): Buffer {
  return Buffer.from(rawText, "latin1");
}

/** The reverse of `raw`. */
export function readable(rawText: string): string {
  return bytesOf(rawText).toString();
}

/** Where a raw path from git is on disk. */
export function onDisk(top: string, path: string): Buffer {
  return bytesOf(`${raw(top)}/${path}`);
}

/** `a/b/c` gives `a` and `a/b`. */
export function ancestors(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** `a/b` gives `a` and `a/b`. */
export function withAncestors(path: string): string[] {
  return [...ancestors(path), path];
}

/** Whether the path is one of the `entries`, or inside one. */
export function within(path: string, entries: ReadonlySet<string>): boolean {
  return entries.has(path) || ancestors(path).some((folder) => entries.has(folder));
}

export function entryAt(path: PathLike): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The file or symlink that stands where `path` needs a folder. */
export function blockerOf(top: string, path: string): string | undefined {
  return ancestors(path).find((folder) => entryAt(onDisk(top, folder))?.isDirectory() === false);
}

/** The entry at a raw path under `top`. Like git, it never looks through a symlink. */
export function entryIn(top: string, path: string): Stats | undefined {
  return blockerOf(top, path) ? undefined : entryAt(onDisk(top, path));
}

/** What git can store: not a folder, a socket or an overlay's mark for a deleted file. */
export function isFile(entry: Stats | undefined): entry is Stats & { isDirectory(): false } {
  return entry !== undefined && (entry.isFile() || entry.isSymbolicLink());
}

export function erase(path: PathLike): void {
  rmSync(path, { recursive: true, force: true });
}

/** Replaces a file atomically, and never writes through a symlink. */
export function replaceFile(file: string, content: string | Buffer): void {
  if (entryAt(file)?.isDirectory()) erase(file);
  erase(`${file}.lock`);
  writeFileSync(`${file}.lock`, content, { flag: "wx" });
  renameSync(`${file}.lock`, file);
}

export function temporaryFolder(): { folder: string } & Disposable {
  const folder = mkdtempSync(join(tmpdir(), "covey-git-"));
  return { folder, [Symbol.dispose]: () => erase(folder) };
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** Lists the first few raw paths, for a message. */
export function named(paths: string[]): string {
  return someOf(paths.map(readable), 10);
}

/** Reads only a regular file of at most `maxBytes`. A link isn't followed, since an agent could change its target. */
export function readRawFile(file: string, maxBytes = 2 ** 20): string | undefined {
  try {
    const stats = lstatSync(bytesOf(file));
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(bytesOf(file), "latin1") : undefined;
  } catch {
    return undefined;
  }
}
