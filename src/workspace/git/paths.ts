import { createHash } from "node:crypto";
import { lstatSync, mkdtempSync, type PathLike, rmSync, type Stats } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { raw, readable } from "./git.ts";

/** Where a raw path from git is on disk. */
export function onDisk(top: string, path: string): Buffer {
  return Buffer.from(`${raw(top)}/${path}`, "latin1");
}

/** `a/b/c` gives `a` and `a/b`. */
export function ancestors(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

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

/** Like git, never looks through a symlink. */
export function entryIn(top: string, path: string): Stats | undefined {
  return blockerOf(top, path) ? undefined : entryAt(onDisk(top, path));
}

export function erase(path: PathLike): void {
  rmSync(path, { recursive: true, force: true });
}

export function scratch(): { folder: string } & Disposable {
  const folder = mkdtempSync(join(tmpdir(), "covey-git-"));
  return { folder, [Symbol.dispose]: () => erase(folder) };
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** Raw paths for a message. */
export function named(paths: string[]): string {
  const more = paths.length > 10 ? ` and ${paths.length - 10} more` : "";
  return paths.slice(0, 10).map(readable).join(", ") + more;
}
