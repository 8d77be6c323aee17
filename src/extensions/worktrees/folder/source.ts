import type { Index, Snapshot } from "../../../workspace/git/snapshot.ts";
import { diff } from "../../../workspace/git/trees.ts";
import type { Parent } from "../parent.ts";
import { findLenders, type Lender } from "../repository/lender.ts";
import type { BackingPlan } from "./backing.ts";
import { type Extras, findExtras } from "./extras.ts";
import { type Listing, listTree } from "./listing.ts";

/** The coarsest resolution that file times have on any file system. */
const TICK_MS = 2000;
/** A stamp that matches no file, so that the copy comes from git. */
const OUTDATED = "file 0";

/** A parent's files at one moment, from which any number of worktrees can be filled. */
export interface Source {
  parent: Parent;
  tree: string;
  /** The files of `tree` that are on disk. A file whose stamp is unchanged still has the content that the tree has. */
  listing: Listing;
  /** Submodules and other repositories. */
  repositories: string[];
  /** The user's repository, then those inside the checkout. */
  lenders: Lender[];
  /** The index that a worktree's repository starts with, by its commit. */
  indexes: Map<string, Promise<Index>>;
  /** Set once a backing has been chosen for this source. */
  backingPlan?: Promise<BackingPlan>;
  extras(relocated: boolean): Promise<Extras>;
}

export async function readSource(parent: Parent): Promise<Source> {
  const started = Date.now();
  const state = await parent.snapshot();
  const others = new Set([".git", ...state.ignored, ...state.repositories, ...state.withheld]);
  const [{ listing, changedAt }, lenders] = await Promise.all([
    listTree(parent.top, "", (path) => others.has(path)),
    findLenders(parent, state.repositories),
  ]);
  if (changedAt > started - TICK_MS) {
    // The listing may be of a later moment than the tree.
    for (const { path, before } of await diff(parent.git, state.tree, (await parent.snapshot()).tree)) {
      if (before) listing.set(path, OUTDATED);
      else listing.delete(path);
    }
  }
  for (const path of state.setUp ?? []) if (listing.has(path)) listing.set(path, OUTDATED);
  const found = new Map<boolean, Promise<Extras>>();
  return {
    parent,
    tree: state.tree,
    listing,
    repositories: state.repositories,
    lenders,
    indexes: new Map(),
    extras(relocated) {
      const extras = found.get(relocated) ?? extrasOf(parent, state, lenders, { relocated });
      found.set(relocated, extras);
      return extras;
    },
  };
}

export function extrasOf(
  parent: Parent,
  state: Snapshot,
  lenders: Pick<Lender, "path">[],
  options: { relocated: boolean; layered?: string[] },
): Promise<Extras> {
  return findExtras(parent, state, { ...options, skipped: borrowerPathsOf(lenders) });
}

/** The paths of a worktree's own `.git` folders. */
export function borrowerPathsOf(lenders: Pick<Lender, "path">[]): Set<string> {
  return new Set(lenders.map(({ path }) => (path ? `${path}/.git` : ".git")));
}
