/** Gives worktrees their folders when they first need them, and takes them back. */

import { join, relative } from "node:path";
import { abortable } from "../../../core/abort.ts";
import type { Workspace } from "../../../core/authority.ts";
import { systemClock } from "../../../core/clock.ts";
import { Mutex } from "../../../core/mutex.ts";
import type { Git } from "../../../workspace/git/git.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { recordState, revertSideEffects } from "../check/side-effects.ts";
import { recover } from "../merge/save.ts";
import type { Parent } from "../parent.ts";
import type { Site } from "../site.ts";
import type { GitWorktree } from "../worktree.ts";
import { type BackingPlan, needsBacking, planBacking } from "./backing.ts";
import { applyCommit, copyExtras, copyFiles, followRepositories, resetSpare } from "./fill.ts";
import { Folder, type Mounter } from "./folder.ts";
import { readSource, type Source } from "./source.ts";
import { Spares } from "./spares.ts";
import { copyIn, hideUnwantedBacked, stillBacked } from "./thin.ts";
import { upgrade } from "./upgrade.ts";

/** Worktrees that are reopened within this time, as on a resume, share one snapshot of the checkout. */
const FRESH_MS = 100;
/** Spawns come in bursts, and one snapshot after the last serves them all. */
const DEBOUNCE_MS = 100;

export type SetUp = (workspace: Workspace, signal: AbortSignal) => Promise<void>;

export interface PoolParts {
  git: Git;
  /** Where spare folders go. */
  spares: string;
  mount?: Mounter;
  setup?: SetUp;
  /** The nearest checkout that can supply a worktree's files. */
  parentOf(worktree: GitWorktree): Promise<Parent>;
  /** Keeps merges from changing a checkout's files. */
  hold(top: string): Promise<Disposable>;
}

export interface OpenOptions {
  /** The folder must work without a mount, as for another agent program. */
  standalone?: boolean;
  signal: AbortSignal;
}

export class FolderPool implements AsyncDisposable {
  readonly #parts: PoolParts;
  readonly #spares: Spares;
  readonly #copying = new Mutex();
  /** By checkout. A source serves all worktrees that were created before it was read. */
  readonly #sources = new Map<string, { time: number; source: Promise<Source> }>();
  /** The latest for each checkout. An outdated backing stays on disk for the folders that have it. */
  readonly #backingPlans = new Map<string, Promise<BackingPlan>>();
  readonly #madeAt = new Map<string, number>();
  readonly #closing = new AbortController();
  #debounce?: Disposable;
  #preparing = Promise.resolve();
  #waiting = 0;
  #canMount: boolean;

  constructor(parts: PoolParts) {
    this.#parts = parts;
    this.#spares = new Spares(parts.spares);
    this.#canMount = parts.mount !== undefined;
  }

  /** Announces a new worktree, so that the source and the backing are prepared while its model thinks. */
  expect(worktree: GitWorktree, opening: OpenOptions): void {
    this.#madeAt.set(worktree.folder, performance.now());
    if (worktree.sources.length > 1) return;
    this.#debounce?.[Symbol.dispose]();
    this.#debounce = systemClock.after(DEBOUNCE_MS, () => {
      this.#preparing = this.#preparing.then(() => this.#prepare(worktree, opening)).catch(() => {});
    });
  }

  /** Readies a worktree's folder for commands. */
  async open(site: Site, opening: OpenOptions): Promise<void> {
    const { folder, worktree } = site;
    if (folder.isReady && folder.exists && (folder.manifest.relocated || !opening.standalone)) return;
    const refs = await site.refs();
    if (!folder.exists) {
      if (refs.syncing) await site.update({ syncing: undefined });
      return await this.#make(folder, refs.saved, opening);
    }
    await this.load(site);
    await folder.borrower.renewRefs(worktree.repository);
    const parent = await this.#parts.parentOf(worktree);
    await (folder.isThin && !folder.backing
      ? this.#renewBacking(folder, parent, opening)
      : this.#mountOrRelocate(folder, parent, opening));
    await recover(site, refs);
  }

  /** Upgrades a folder that the first release left on disk. */
  async load(site: Site): Promise<void> {
    const { folder, worktree } = site;
    if (!folder.exists || folder.hasLedger) return;
    const parent = await this.#parts.parentOf(worktree);
    await upgrade(site, parent);
    await copyExtras(folder, parent, await parent.snapshot());
    folder.persist();
  }

  /** Updates an open folder's extras from the parent. `remount` also drops what its commands wrote outside it. */
  async refresh(
    folder: Folder,
    parent: Parent,
    state: Snapshot,
    opening: OpenOptions,
    remount: boolean,
  ): Promise<void> {
    const before = folder.manifest.large.join("\0");
    await followRepositories(folder, parent, state);
    if (await copyExtras(folder, parent, state)) folder.persist();
    if (remount || folder.manifest.large.join("\0") !== before) await this.#mountOrRelocate(folder, parent, opening);
  }

  /** A folder with a commit's files, which belongs to no agent. It lasts until it is released or the process ends. */
  async scratch(like: GitWorktree, commit: string, opening: OpenOptions): Promise<Folder> {
    const path = await this.#spares.newPath();
    const root = join(path, relative(like.folder, like.workspace.root));
    const workspace = { ...like.workspace, root, writable: [path] };
    const folder = new Folder(this.#parts.git, { ...like, folder: path, workspace }, commit);
    await this.#make(folder, commit, opening);
    return folder;
  }

  /** Takes a folder back. It is kept for another child only if `isIdle`: no command still runs in it. */
  async release(folder: Folder, isIdle: boolean): Promise<void> {
    const { worktree } = folder;
    const isReusable = isIdle && folder.exists && worktree.sources.length === 1 && !folder.backing && !folder.isThin;
    if (!isReusable) return await this.#spares.remove(folder);
    await this.#spares.keep(folder, kindOf(worktree, folder.manifest.relocated), this.#waiting + this.#madeAt.size);
  }

  forget({ folder }: GitWorktree): void {
    this.#madeAt.delete(folder);
  }

  /**
   * Closes a folder that stays on disk. Backings end with the process, so a thin folder is left as a sparse checkout.
   */
  async leave(folder: Folder): Promise<void> {
    if (folder.isThin) await folder.borrower.setSkipWorktree([...(await stillBacked(folder)).keys()], true);
    await folder.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#debounce?.[Symbol.dispose]();
    this.#closing.abort();
    await Promise.allSettled([this.#preparing, ...this.#backingPlans.values()]);
    await this.#spares[Symbol.asyncDispose]();
  }

  async #prepare(worktree: GitWorktree, opening: OpenOptions): Promise<void> {
    if (!this.#madeAt.has(worktree.folder) || !this.#mayBeThin(opening)) return;
    await this.#planBacking(await this.#sharedSource(worktree));
  }

  /** With a set-up command the folder must be whole, to tell that command's deletions from the child's. */
  #mayBeThin({ standalone }: OpenOptions): boolean {
    return this.#canMount && !standalone && !this.#parts.setup;
  }

  async #make(folder: Folder, commit: string, opening: OpenOptions): Promise<void> {
    const { signal, standalone } = opening;
    const { worktree } = folder;
    this.#waiting++;
    try {
      const source = await this.#takeSource(worktree);
      const relocated = Boolean(standalone || !this.#canMount || source.parent.relocated);
      const plan = this.#mayBeThin(opening) ? await abortable(this.#planBacking(source), signal) : undefined;
      const options = { source, commit, relocated, backingPlan: plan, signal };
      // New folders are copied one at a time. That is no slower, and a waiting child may get a spare folder meanwhile.
      const copying = await this.#copying.take("", signal);
      using _copying = copying;
      const ledger = await this.#spares.take(folder, plan ? "thin" : kindOf(worktree, relocated));
      if (plan || ledger.entries.size > 0) copying[Symbol.dispose]();
      if (ledger.entries.size > 0) await resetSpare(folder, ledger, this.#spares);
      const outdated = await copyFiles(folder, ledger, options);
      copying[Symbol.dispose]();
      await this.#mountOrRelocate(folder, source.parent, opening);
      if (plan && folder.isThin) hideUnwantedBacked(folder, plan.backing);
      await applyCommit(folder, outdated, options);
      if (this.#parts.setup) {
        await recordState(folder, commit);
        await this.#parts.setup(folder.workspace, signal);
        await revertSideEffects(folder, { keepsFiles: true });
      }
      folder.persist();
    } catch (error) {
      await this.#spares.remove(folder);
      throw error;
    } finally {
      this.#waiting--;
    }
  }

  /** Falls back on relocation if the folder can't be mounted. */
  async #mountOrRelocate(folder: Folder, parent: Parent, { standalone }: OpenOptions): Promise<void> {
    if (folder.manifest.relocated) return;
    if (!standalone && (await folder.mount(this.#parts.mount, parent.git.cwd))) return;
    if (!standalone) this.#canMount = false;
    await folder.unmount();
    await folder.makeWhole();
    await copyExtras(folder, parent, await parent.snapshot(), true);
    if (folder.exists) folder.persist();
  }

  /** Gives a new backing to a thin folder that an earlier process left. */
  async #renewBacking(folder: Folder, parent: Parent, opening: OpenOptions): Promise<void> {
    await folder.borrower.setSkipWorktree([...(await stillBacked(folder)).keys()], false);
    const canBack = this.#canMount && !opening.standalone;
    const { backing } = (canBack && (await this.#planBacking(await this.#takeSource(folder.worktree)))) || {};
    if (backing) folder.backing = backing;
    else await folder.makeWhole();
    await this.#mountOrRelocate(folder, parent, opening);
    if (!backing || !folder.isThin) return;
    const files = await stillBacked(folder);
    await copyIn(folder, new Map(files.entries().filter(([path, stamp]) => backing.has.files.get(path) !== stamp)));
    folder.persist();
    await folder.copy.mount?.refresh();
    hideUnwantedBacked(folder, backing);
  }

  async #planBacking(source: Source): Promise<BackingPlan | undefined> {
    if (!needsBacking(source)) return undefined;
    const { top } = source.parent;
    const last = Promise.resolve(this.#backingPlans.get(top)).catch(() => undefined);
    source.backingPlan ??= last.then((earlier) =>
      planBacking(source, earlier?.backing, () => this.#spares.newPath(), this.#closing.signal),
    );
    this.#backingPlans.set(top, source.backingPlan);
    return await source.backingPlan;
  }

  #takeSource(worktree: GitWorktree): Promise<Source> {
    const source = this.#sharedSource(worktree);
    this.forget(worktree);
    return source;
  }

  async #sharedSource(worktree: GitWorktree): Promise<Source> {
    const madeAt = this.#madeAt.get(worktree.folder) ?? 0;
    const [nearest = ""] = worktree.sources;
    const earlier = this.#sources.get(nearest);
    if (earlier && earlier.time > (madeAt || performance.now() - FRESH_MS)) return await earlier.source;
    const source = (async () => {
      const parent = await this.#parts.parentOf(worktree);
      using _files = await this.#parts.hold(parent.git.cwd);
      return await readSource(parent);
    })();
    if (worktree.sources.length === 1) this.#sources.set(nearest, { time: performance.now(), source });
    source.catch(() => this.#sources.delete(nearest));
    return await source;
  }
}

function kindOf({ sources }: GitWorktree, relocated: boolean): string {
  return `${relocated} ${sources[0]}`;
}
