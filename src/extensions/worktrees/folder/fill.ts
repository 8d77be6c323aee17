/** Fills a worktree's folder with copies of its parent's files, and keeps its extras up to date. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { entryAt, erase, onDisk, within } from "../../../workspace/git/paths.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { type Change, diff, filesIn, pathsOf } from "../../../workspace/git/trees.ts";
import type { Parent } from "../parent.ts";
import { borrow, isCurrent } from "../repository/borrower.ts";
import { findInnerLenders } from "../repository/lender.ts";
import { prepareTransfer } from "../transfer/transfer.ts";
import type { BackingPlan } from "./backing.ts";
import { Copier } from "./copier.ts";
import type { Extras } from "./extras.ts";
import type { Folder } from "./folder.ts";
import { type Ledger, markTime } from "./ledger.ts";
import { folderOf } from "./listing.ts";
import { pythonRoots, Relocation } from "./relocation.ts";
import { borrowerPathsOf, extrasOf, type Source } from "./source.ts";
import type { Spares } from "./spares.ts";

export interface FillOptions {
  source: Source;
  /** The commit whose files it is to have. */
  commit: string;
  relocated: boolean;
  backingPlan?: BackingPlan;
  signal: AbortSignal;
}

/** Deletes whatever the last child changed in a spare folder, so that it matches its ledger again. */
export async function resetSpare(folder: Folder, ledger: Ledger, spares: Spares): Promise<void> {
  const changed = new Set((await ledger.changesIn(folder.path, () => false)).keys());
  for (const path of changed) {
    if (within(folderOf(path), changed)) continue;
    if (entryAt(onDisk(folder.path, path))?.isDirectory()) await spares.discard(onDisk(folder.path, path));
    else erase(onDisk(folder.path, path));
  }
  if (changed.size > 0)
    for (const path of ledger.entries.keys()) if (within(path, changed)) ledger.entries.delete(path);
}

export interface Outdated {
  tracked: string[];
  extras: string[];
}

/** Copies what the folder lacks. Returns the files that have changed in the parent since the source was read. */
export async function copyFiles(folder: Folder, ledger: Ledger, options: FillOptions): Promise<Outdated> {
  const { source, relocated, backingPlan, signal } = options;
  const { parent, listing, lenders } = source;
  const extras = await source.extras(relocated);
  const copier = copierFor(folder, ledger, parent, relocated);
  const stale: string[] = [];
  for (const [path, { original, tracked }] of ledger.entries) {
    if (ledger.relocated.has(path) || original !== (tracked ? listing : extras.listing).get(path)) stale.push(path);
  }
  copier.remove(stale);
  ledger.relocated.clear();
  const outdated = {
    tracked: await copier.copy(backingPlan?.rest ?? listing, true, signal),
    extras: await copier.copy(extras.listing, false, signal),
  };
  // A large submodule's folder is there only for its repository.
  const aliases = borrow(folder.path, lenders);
  for (const { path } of lenders) if (path) copier.recordFolders(path);
  folder.begin(
    {
      worktree: folder.worktree,
      carried: extras.roots,
      large: extras.large,
      withheld: extras.withheld,
      repositories: source.repositories,
      gitFolders: [...borrowerPathsOf(lenders)],
      lenders: aliases,
      isThin: backingPlan !== undefined,
      relocated,
      python: relocated ? pythonRoots(listing.keys()) : [],
      written: [],
    },
    ledger,
  );
  if (backingPlan) folder.setBacking(backingPlan);
  ledger.time = await markTime(join(folder.privateFolder, "time"));
  return outdated;
}

/** Takes a folder from the source's files to those of the wanted commit. */
export async function applyCommit(folder: Folder, outdated: Outdated, { source, commit }: FillOptions): Promise<void> {
  const { git } = folder;
  const missing = new Set(outdated.tracked);
  const [differences, wanted] = await Promise.all([
    diff(git, source.tree, commit),
    filesIn(git, commit, outdated.tracked),
    folder.borrower.reset(commit, source.indexes),
  ]);
  const changes: Change[] = [
    ...differences.filter(({ path }) => !missing.has(path)),
    ...[...wanted].map(([path, after]) => ({ path, after })),
  ];
  dropCopies(folder, changes);
  using transfer = await prepareTransfer(folder, changes, { name: "fill", supplier: source.parent });
  transfer.apply({ skipClashes: true });
  if (outdated.extras.length > 0) await copyExtras(folder, source.parent, await source.parent.snapshot());
  mkdirSync(folder.worktree.workspace.root, { recursive: true });
}

/** Deletes the copies of ignored files, and the set-up command's files, that are in the way of these changes. */
export function dropCopies(folder: Folder, changes: Change[]): void {
  const { ledger, top } = folder;
  new Copier(top, top, ledger).remove(pathsOf(changes).filter((path) => ledger.isReplaceable(folder.path, path)));
}

/** Gives the folder new repositories for the submodules that the parent has moved or checked out since. */
export async function followRepositories(folder: Folder, parent: Parent, { repositories }: Snapshot): Promise<void> {
  const { manifest, ledger } = folder;
  const lenders = (await findInnerLenders(parent, repositories)).filter((lender) => !isCurrent(folder.path, lender));
  if (lenders.length === 0) return;
  manifest.lenders = borrow(folder.path, lenders, { earlier: manifest.lenders });
  manifest.gitFolders = [...new Set([...manifest.gitFolders, ...borrowerPathsOf(lenders)])];
  manifest.repositories = [...new Set([...manifest.repositories, ...repositories])];
  for (const { path } of lenders) new Copier(parent.top, folder.path, ledger).recordFolders(path);
  folder.persist();
}

/**
 * Updates the extras that the child hasn't touched from the parent. With `relocating`, it also converts a mounted
 * folder to one that needs no mount. Returns whether anything has changed.
 */
export async function copyExtras(
  folder: Folder,
  parent: Parent,
  state: Snapshot,
  relocating = false,
): Promise<boolean> {
  const { ledger, manifest } = folder;
  const relocated = manifest.relocated || relocating;
  const lenders = manifest.gitFolders.map((path) => ({ path: folderOf(path) }));
  const [extras, changes] = await Promise.all([
    extrasOf(parent, state, lenders, { relocated, layered: manifest.large }),
    folder.changes(),
  ]);
  const touched = new Set(changes.keys().filter((path) => !changes.get(path)?.isDirectory()));
  const isStale = (path: string, original: string) =>
    original !== "" && (relocating || original !== extras.listing.get(path)) && !within(path, touched);
  const stale = [...ledger.entries].filter(([path, { original, tracked }]) => !tracked && isStale(path, original));
  const copier = copierFor(folder, ledger, parent, relocated);
  copier.remove(stale.map(([path]) => path));
  const isDue = (path: string) => !ledger.entries.has(path) && !changes.has(path) && !within(path, touched);
  const due = new Map([...extras.listing].filter(([path]) => isDue(path)));
  await copier.copy(due, false);
  // Without the mount, the overlay's whiteouts would show as files.
  if (relocating) for (const [path, entry] of changes) if (entry?.isCharacterDevice()) erase(onDisk(folder.path, path));

  const before = JSON.stringify(manifest);
  describeExtras(folder, extras, relocated);
  return stale.length + due.size > 0 || before !== JSON.stringify(manifest);
}

function describeExtras({ manifest, ledger }: Folder, { roots, large, withheld }: Extras, relocated: boolean): void {
  if (relocated && !manifest.relocated) {
    manifest.python = pythonRoots(ledger.entries.keys().filter((path) => ledger.entries.get(path)?.tracked));
  }
  Object.assign(manifest, { carried: [...new Set([...manifest.carried, ...roots])], large, withheld, relocated });
}

function copierFor({ path }: Folder, ledger: Ledger, parent: Parent, relocated: boolean): Copier {
  return new Copier(parent.top, path, ledger, relocated ? new Relocation(parent.sources, path) : undefined);
}
