import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { Refusal } from "../../core/errors.ts";
import { statsOf } from "./entries.ts";

const MAX_LINKS = 40;
const MAX_LENGTH = 4096;

export function isPath(text: string): boolean {
  return text.length <= MAX_LENGTH && !text.includes("\0");
}

/** Folds `..` and expands `~`, without looking at the disk. */
export function absolute(root: string, path: string): string {
  if (!isPath(path)) throw new Refusal(`A path has at most ${MAX_LENGTH} characters, and no NUL.`);
  return path === "~" || path.startsWith("~/") ? resolve(homedir(), `.${path.slice(1)}`) : resolve(root, path);
}

/** One spelling for names that look alike: they differ in their kind of space or quote, or in how accents are stored. */
export function plainSpelling(name: string): string {
  return name
    .normalize()
    .replace(/\p{Zs}/gu, " ")
    .replace(/["‘’ʼ“”]/g, "'")
    .replace(/\p{Cf}/gu, "");
}

/**
 * The relative path from `folder` to `path`, or undefined if `path` is outside it. Both must be absolute and
 * normalised.
 */
export function below(folder: string, path: string): string | undefined {
  if (path === folder) return ".";
  const prefix = folder.endsWith(sep) ? folder : folder + sep;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

/**
 * Resolves symlinks, including a dangling one, since a write through it would create its target. `onDisk` maps each
 * entry to where this process can read it, as for a mounted worktree.
 */
export function realPath(path: string, onDisk?: (entry: string) => string): string {
  let links = 0;
  const follow = (path: string): string => {
    if (dirname(path) === path) return path;
    try {
      if (!onDisk) return realpathSync.native(path);
    } catch {
      // A part of the path is missing, so its entries are followed one by one.
    }
    const folder = follow(dirname(path));
    const entry = join(folder, basename(path));
    const link = onDisk?.(entry) ?? entry;
    if (!statsOf(link)?.isSymbolicLink()) return entry;
    if (++links > MAX_LINKS) throw new Refusal(`${entry} is a loop of symlinks.`);
    const target = readlinkSync(link);
    // Not `resolve`: a `..` in the target applies after the links before it.
    return follow(isAbsolute(target) ? target : folder + sep + target);
  };
  return follow(path);
}
