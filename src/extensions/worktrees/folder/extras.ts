/**
 * A checkout's extras are the files that its commits don't hold: ignored files, and the files of nested repositories. A
 * worktree gets them all. Small ones are copied, and large ones are mounted.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ancestors, onDisk, within } from "../../../workspace/git/paths.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import type { Parent } from "../parent.ts";
import { type Listing, listTree, type Size } from "./listing.ts";

const MB = 2 ** 20;

/**
 * Size limits for copying. Copies are preferred while cheap: they don't change with the parent, and their folders can
 * be renamed.
 */
const WITH_MOUNT = { each: { files: 500, bytes: 16 * MB }, all: { files: 5000, bytes: 128 * MB } };
const WITHOUT_MOUNT = { each: { files: 300_000, bytes: 2048 * MB }, all: { files: 600_000, bytes: 4096 * MB } };

/** Tools make these again, so a change to them is no reason to keep a worktree. */
const DEPENDENCIES = /(^|\/)(node_modules|bower_components|\.venv|venv|vendor|Pods|\.yarn|\.pnp\.[\w.]+)(\/|$)/;
const CACHES =
  /(^|\/)(__pycache__|\.\w*_?cache|node_modules\/\.(vite|tmp)[^/]*|\.turbo|\.nyc_output|\.?coverage|\.DS_Store|[^/]*\.(pyc|tsbuildinfo|egg-info))(\/|$)/;

/** These say which packages to install. */
const PACKAGE_MANIFESTS =
  /(^|\/)(package\.json|composer\.json|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.(txt|in)|(Pip|Gem|Pod)file|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|[^/]*\.csproj|[^/]*[.-]lock(\.\w+)?)$/;

export const isDependency = (path: string) => DEPENDENCIES.test(path);
export const isCache = (path: string) => CACHES.test(path);
export const isPackageManifest = (path: string) => PACKAGE_MANIFESTS.test(path);

export interface Extras {
  /** The topmost paths. */
  roots: string[];
  /** The extras to copy, with everything in them. */
  listing: Listing;
  /** The roots that are too large to copy. A mount shows them, or else they are left out. */
  large: string[];
  withheld: string[];
}

export interface ExtrasOptions {
  /** There will be no mount. */
  relocated: boolean;
  /** Paths that stay in the mount, whatever their size is now. */
  layered?: string[];
  /** The git folders of nested repositories. They aren't copied, because the worktree borrows their objects. */
  skipped: ReadonlySet<string>;
}

export async function findExtras(parent: Parent, state: Snapshot, options: ExtrasOptions): Promise<Extras> {
  const { relocated, skipped } = options;
  const { each, all } = relocated ? WITHOUT_MOUNT : WITH_MOUNT;
  const layered = new Set(relocated ? [] : [...(parent.layered ?? []), ...(options.layered ?? [])]);
  const roots = topmost([...state.repositories, ...state.ignored]);
  const included = await includedBy(parent);
  const extras: Extras = { roots, listing: new Map(), large: [], withheld: [...state.withheld] };
  const skips = (path: string) => skipped.has(path) || (parent.hides(path) && extras.withheld.push(path) > 0);
  const left = { ...all };
  for (const root of roots) {
    const limit: Size = { files: Math.min(each.files, left.files), bytes: Math.min(each.bytes, left.bytes) };
    const found = within(root, layered)
      ? undefined
      : await listTree(parent.top, root, skips, included(root) ? undefined : limit);
    if (!found?.isWhole) {
      extras.large.push(root);
      continue;
    }
    for (const [path, stamp] of found.listing) extras.listing.set(path, stamp);
    left.files -= found.files;
    left.bytes -= found.bytes;
  }
  return extras;
}

function topmost(paths: string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !ancestors(path).some((folder) => all.has(folder)));
}

/** What `.worktreeinclude` names is copied whatever its size. */
async function includedBy({ git }: Parent): Promise<(root: string) => boolean> {
  const file = join(git.cwd, ".worktreeinclude");
  if (!existsSync(file)) return () => false;
  const listed = await git.list(["ls-files", "-z", "-o", "-i", "--directory", `--exclude-from=${file}`]);
  const paths = new Set(listed.map((path) => path.replace(/\/$/, "")));
  return (root) => within(root, paths);
}

/** Filters out the paths that a tool would make again: dependencies, caches, and folders with a `CACHEDIR.TAG`. */
export function irreplaceable(tops: string[], paths: string[]): string[] {
  const rest = paths.filter((path) => !isDependency(path) && !isCache(path));
  const isTagged = (folder: string) => tops.some((top) => existsSync(onDisk(top, `${folder}/CACHEDIR.TAG`)));
  const caches = new Set([...new Set(rest.flatMap(ancestors))].filter(isTagged));
  return rest.filter((path) => !within(path, caches));
}
