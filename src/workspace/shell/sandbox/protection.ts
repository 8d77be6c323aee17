import { randomBytes } from "node:crypto";
import { chmodSync, lstatSync, readdirSync, readlinkSync, renameSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { below } from "../../files/paths.ts";
import { protectedPaths } from "../../policy/protected.ts";

/** The protected paths that a command could otherwise write. */
export function protectedPathsOf({ root, writable }: Workspace): string[] {
  const isOpen = (path: string) => [root, ...writable].some((folder) => below(folder, path));
  return protectedPaths(root).filter((path) => isOpen(path) && !below(path, root));
}

/**
 * What stays read-only even where the session has a copy to write to: the checkout of an agent that works elsewhere,
 * and the protected paths of the repositories around the workspace.
 */
export function protectedAround({ root, origin, writable, copy }: Workspace): string[] {
  const superprojects = writable.flatMap((folder) => /^(.+?)\/\.git\/modules\//.exec(folder)?.[1] ?? []);
  return [...(origin && !copy ? [origin] : []), ...[root, ...superprojects].flatMap(protectedPaths)];
}

/** Detects changes to the protected paths that no mount can guard: missing paths and symlinks. */
export interface Watch {
  /** The paths that have appeared, or that now lead elsewhere. */
  changed(): string[];
  /** The user let someone write this path. */
  permit(path: string): void;
}

export function watchPaths(paths: string[]): Watch {
  const before = new Map(paths.map((path) => [path, stateOf(path)]));
  return {
    changed: () => [...before].flatMap(([path, state]) => ([state, "missing"].includes(stateOf(path)) ? [] : [path])),
    permit(written) {
      for (const path of paths) if (below(path, written)) before.delete(path);
    },
  };
}

/**
 * Renames a path to `PATH.blocked-…`. It is never deleted, since the user may have made it. Returns the new path, or
 * none if it has gone.
 */
export function quarantine(path: string | Buffer): string[] {
  const from = Buffer.from(path);
  const aside = Buffer.concat([from, Buffer.from(`.blocked-${randomBytes(3).toString("hex")}`)]);
  const folder = from.subarray(0, from.lastIndexOf("/"));
  try {
    // The command may have made the folder read-only.
    const { mode } = statSync(folder);
    if (!(mode & 0o200)) chmodSync(folder, mode | 0o200);
    renameSync(from, aside);
    return [aside.toString()];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

/** Codex holds the name `.codex` with an empty folder while each of its commands runs, so that counts as missing. */
export function stateOf(path: string): string {
  try {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}`;
    return basename(path) === ".codex" && stats.isDirectory() && readdirSync(path).length === 0 ? "missing" : "there";
  } catch {
    return "missing";
  }
}
