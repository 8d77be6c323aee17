import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, readlinkSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { PROTECTED_PATHS } from "../../policy/protected.ts";

/** Also those of a `.git` folder outside the root that commands may write. */
export function protectedPathsOf({ root, writable }: Workspace): string[] {
  const gitFolders = writable.filter((path) => basename(path) === ".git");
  const inGit = PROTECTED_PATHS.filter((path) => path.startsWith(".git/"));
  return [
    ...PROTECTED_PATHS.map((path) => join(root, path)),
    ...gitFolders.flatMap((folder) => inGit.map((path) => join(dirname(folder), path))),
  ];
}

/** Covers the protected paths that no mount can hold: those that are missing, and symbolic links. */
export interface Watch {
  /** Those that are now there, or lead elsewhere. */
  changed(): string[];
  /** The user let someone write this path. */
  permit(path: string): void;
}

export function watchPaths(paths: string[]): Watch {
  // Where there is no `.git`, `git init` may make one.
  const watched = paths.filter((path) => existsSync(dirname(path)) && statSync(dirname(path)).isDirectory());
  const before = new Map(watched.map((path) => [path, stateOf(path)]));
  return {
    changed: () => [...before].flatMap(([path, state]) => ([state, "missing"].includes(stateOf(path)) ? [] : [path])),
    permit(written) {
      for (const path of watched) if (`${written}/`.startsWith(`${path}/`)) before.delete(path);
    },
  };
}

/** Renames and never deletes, since the user may have made it while the command ran. Returns the new path. */
export function setAside(path: string): string {
  const aside = `${path}.blocked-${randomBytes(3).toString("hex")}`;
  renameSync(path, aside);
  return aside;
}

function stateOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return "missing";
  return stats.isSymbolicLink() ? `link to ${readlinkSync(path)}` : "there";
}
