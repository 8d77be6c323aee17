/**
 * Where an agent's path leads. A worktree's commands see its files at the path of the user's checkout, so file tools
 * take both names for the same file.
 */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import { namesIn } from "./entries.ts";
import { absolute, below, plainSpelling, realPath } from "./paths.ts";

/** The place that a path leads to. */
export interface Location {
  /** Absolute, with its symlinks not yet followed. */
  given: string;
  /** Absolute and free of symlinks. Permission rules go by this. */
  real: string;
  /** Relative to the workspace, if inside it. */
  shown: string;
  /** The path for this process to open. It differs from `real` in a mounted worktree. */
  onDisk: string;
}

export function locate(workspace: Workspace, path: string): Location {
  const { root, copy } = workspace;
  return locateExactly(workspace, respell(workspace, absolute(copy?.mount ? inCheckout(workspace, root) : root, path)));
}

function locateExactly(workspace: Workspace, written: string): Location {
  const { root, copy } = workspace;
  const followed = copy ? realPath(written, (entry) => onDisk(workspace, entry)) : written;
  // After a worktree's links are followed, this still corrects the spelling on a disk that ignores case.
  const real = realPath(inCopy(workspace, followed));
  return { given: inCopy(workspace, written), real, shown: below(root, real) ?? real, onDisk: onDisk(workspace, real) };
}

/** A model can't see or type some differences between names. A missing name means its look-alike, if it has just one. */
function respell(workspace: Workspace, path: string): string {
  const opened = (each: string) => locateExactly(workspace, each).onDisk;
  if (/^[\w/.-]*$/.test(path) || existsSync(opened(path))) return path;
  const folder = respell(workspace, dirname(path));
  const name = basename(path);
  const alike = namesIn(opened(folder)).filter((each) => plainSpelling(each).trim() === plainSpelling(name).trim());
  return join(folder, (alike.length === 1 && alike[0]) || name);
}

/** The worktree's name for a path in the checkout. Any other path stays as it is. */
export function inCopy({ copy, readable }: Workspace, path: string): string {
  if (!copy || below(copy.folder, path)) return path;
  const moved = (each: string) => rebase(each, copy.checkout, copy.folder);
  // Covey's data folder may lie in the checkout, and a worktree has no copy of the outputs that are saved there.
  const isShared = readable.some((folder) => below(folder, path) && !existsSync(moved(folder)));
  return isShared ? path : moved(path);
}

/** The checkout's name for a path in the worktree. Any other path stays as it is. */
export function inCheckout({ copy }: Workspace, path: string): string {
  return copy ? rebase(path, copy.folder, copy.checkout) : path;
}

/** The path for this process to open, without following symlinks. */
export function onDisk(workspace: Workspace, path: string): string {
  const { copy } = workspace;
  const file = inCopy(workspace, path);
  const rest = copy && below(copy.folder, file);
  // Not `join`, which drops a last ".": the top itself may look like a symlink.
  return rest && copy.mount ? `${copy.mount.top}/${rest}` : file;
}

function rebase(path: string, from: string, to: string): string {
  const rest = below(from, path);
  return rest ? join(to, rest) : path;
}
