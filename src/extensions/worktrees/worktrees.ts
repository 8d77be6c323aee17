/** The life of worktrees: making, opening, merging and removing them. */

import { mkdirSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { abortable } from "../../core/abort.ts";
import type { Copy, Workspace } from "../../core/authority.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import type { FilterBounds } from "../../workspace/git/filters.ts";
import { Git } from "../../workspace/git/git.ts";
import { digest, erase } from "../../workspace/git/paths.ts";
import { type Changes, diff } from "../../workspace/git/trees.ts";
import { hidingRules } from "../../workspace/policy/rules.ts";
import type { Check } from "./check/check.ts";
import { Checker } from "./check/checker.ts";
import type { Checkout } from "./checkout.ts";
import { createCustom } from "./custom.ts";
import type { Mounter } from "./folder/folder.ts";
import { FolderPool, type OpenOptions, type SetUp } from "./folder/pool.ts";
import { keepFolder, locateWork } from "./locate-work.ts";
import { finishMerge, type MergeContext, type MergeLog } from "./merge/apply.ts";
import { removeEmptied } from "./merge/conflicts.ts";
import { hasInstalled } from "./merge/leftovers.ts";
import { catchUp, merge } from "./merge/merge.ts";
import { MergeQueue } from "./merge/queue.ts";
import { type Saved, save } from "./merge/save.ts";
import { undo } from "./merge/undo.ts";
import { idOf } from "./names.ts";
import type { Parent } from "./parent.ts";
import { publish } from "./repository/branch.ts";
import type { Site } from "./site.ts";
import { Sites } from "./sites.ts";
import { planWorktree, Starts } from "./start.ts";
import { STAGE } from "./transfer/atomic-write.ts";
import type { GitWorktree, MergeResult, WorkLocation, Worktree } from "./worktree.ts";

export interface WorktreeOptions {
  /** Covey's data folder. */
  home: string;
  env: Environment;
  /** A shell command that makes `$COVEY_WORKTREE` from `$COVEY_PARENT`, in place of git. */
  createCommand?: string;
  /** Runs in each new folder. */
  setup?: SetUp;
  /** Mounts a folder at the checkout's own path. Without it, every folder is relocated. */
  mount?: Mounter;
  /** Whether a command still runs in a folder. */
  isBusy?(folder: string): boolean;
  /** The session's deny rules. Untracked files that they hide stay out of git and of worktrees. */
  deny?: readonly string[];
  filters?: FilterBounds;
}

export interface MergeOptions extends OpenOptions, Pick<MergeContext, "admit" | "again"> {
  check?: Check;
  log?: MergeLog;
}

/** Touches nothing until it is first used. Dispose of it to free the mounts and the spare folders. */
export class Worktrees implements AsyncDisposable {
  readonly checker: Checker;
  readonly #options: WorktreeOptions;
  readonly #home: string;
  readonly #sites: Sites;
  readonly #starts: Starts;
  readonly #pool: FolderPool;
  readonly #queue: MergeQueue;

  constructor(options: WorktreeOptions) {
    this.#options = options;
    const git = Git.from(options.env, options.filters);
    mkdirSync(join(options.home, "worktrees"), { recursive: true, mode: 0o700 });
    this.#home = realpathSync(options.home);
    this.#sites = new Sites(git, this.#home, hidingRules(options.deny ?? []));
    this.#starts = new Starts(this.#sites);
    this.#queue = new MergeQueue(join(this.#home, "worktrees/.locks"));
    this.#pool = new FolderPool({
      ...options,
      git,
      spares: join(this.#home, "spare"),
      parentOf: (worktree) => this.#sites.supplierOf(worktree),
      hold: (top) => this.#sites.lockFiles(top),
    });
    this.checker = new Checker({
      ...options,
      sites: this.#sites,
      starts: this.#starts,
      pool: this.#pool,
      home: this.#home,
    });
  }

  /**
   * A worktree of the parent's present files. It gets its folder when it is first opened. `announce` can store it
   * before anything is written for it. A failure leaves nothing behind.
   */
  async create(
    parent: Workspace,
    name: string,
    options: OpenOptions & { announce?(worktree: GitWorktree): Promise<void> },
  ): Promise<Worktree> {
    const { createCommand, setup, env } = this.#options;
    const { signal } = options;
    const folder = join(this.#home, "worktrees", idOf(name));
    try {
      if (createCommand) {
        const worktree = await createCustom(createCommand, { parent, name, folder, env }, signal);
        await setup?.(worktree.workspace, signal);
        return worktree;
      }
      using _lock = await this.#sites.lock({ folder }, signal);
      const start = await abortable(this.#starts.of(parent.root), signal);
      if (this.#sites.find(folder) || start.taken.includes(`refs/covey/${idOf(name)}/base`)) {
        throw new Refusal(`There already is one named ${name}.`);
      }
      const site = this.#sites.of(planWorktree(start, parent, name, folder), true);
      try {
        await options.announce?.(site.worktree);
        await site.update({ base: start.commit, saved: start.commit });
        this.#pool.expect(site.worktree, options);
        // A set-up command that fails is to fail the spawn.
        if (setup) await this.#pool.open(site, options);
        return site.worktree;
      } catch (error) {
        await this.#erase(site);
        throw error;
      }
    } catch (error) {
      signal.throwIfAborted();
      throw new Refusal(`The worktree can't be made. ${messageOf(error)}`, { cause: error });
    }
  }

  /** Readies its folder for tools and commands, making it if need be. */
  async open(worktree: Worktree, options: OpenOptions): Promise<void> {
    if (worktree.kind === "custom") return;
    using _lock = await this.#sites.lock(worktree, options.signal);
    const site = this.#sites.of(worktree);
    if (!site.folder.exists) await this.#startAfresh(site);
    await this.#pool.open(site, options);
  }

  /** Undefined unless the worktree is open. */
  copyOf({ folder }: Worktree): Copy | undefined {
    const site = this.#sites.find(folder);
    return site?.folder.isReady ? site.folder.copy : undefined;
  }

  /** The files of an open worktree. */
  checkoutOf(worktree: GitWorktree): Checkout {
    return this.#sites.of(worktree).folder;
  }

  /** Ids of the files that the child began from or last took in, and of its own work on them. */
  async versionsOf(worktree: GitWorktree): Promise<{ base: string; work: string }> {
    const site = this.#sites.of(worktree);
    const [base, changes] = await Promise.all([
      site.git.run(["rev-parse", `${site.ref("base")}^{tree}`]),
      diff(site.git, site.ref("base"), site.ref("saved")),
    ]);
    return { base, work: changes.length > 0 ? digest(JSON.stringify(changes)) : "" };
  }

  /** Brings the work into `into` as uncommitted changes. After a crash, running it again finishes the job. */
  merge(worktree: Worktree, into: Workspace, { check, ...options }: MergeOptions): Promise<MergeResult> {
    return this.#withWork(worktree, into, options, async (site, target, saved) => {
      await options.log?.step("queued");
      using turn = await this.#enterQueue(target, options);
      // The parent may have committed while this waited, and may again before each check.
      const parentNow = () => this.#sites.parentAt(into.root);
      const checked: MergeContext["check"] =
        check &&
        (async (refs, present) => {
          await this.#pool.open(site, options);
          const parent = await parentNow();
          return await this.checker.checkSaved(site, check, { ...options, parent, present, saved: refs.saved });
        });
      const result = await merge({ ...options, ...turn, site, target: await parentNow(), check: checked }, saved);
      // A conflict is resolved in the folder.
      if (result.outcome === "conflict") await this.#pool.open(site, options);
      return result.outcome === "merged" && saved.state && hasInstalled(saved.state, result.files)
        ? { ...result, install: true }
        : result;
    });
  }

  /** Merges the parent's present files into the child's. Returns advice, if that leaves a conflict. */
  catchUp(worktree: Worktree, from: Workspace, options: OpenOptions): Promise<string | undefined> {
    return this.#withWork(worktree, from, options, async (site, parent, { refs }) => {
      const caught = await catchUp(site, parent, refs);
      await site.folder.borrower.reset((await site.refs()).saved);
      return "advice" in caught ? caught.advice : undefined;
    });
  }

  /** Whether a merge of it was cut short while it changed the parent's files. */
  async isApplying(worktree: Worktree): Promise<boolean> {
    if (worktree.kind === "custom") return false;
    using _lock = await this.#sites.lock(worktree);
    const refs = this.#sites.of(worktree).allRefs();
    return await refs.then(
      ({ applying }) => applying !== undefined,
      () => false,
    );
  }

  /** Finishes a merge that was cut short, if any of its files had reached the parent. */
  finishMerge(worktree: Worktree, into: Workspace, options: Pick<MergeContext, "log" | "signal">): Promise<void> {
    return this.#inQueue(worktree, into, options, finishMerge);
  }

  /** Takes the last merge back. */
  undo(
    worktree: Worktree,
    into: Workspace,
    options: { signal: AbortSignal; onUndone?(files: string[]): Promise<void> },
  ): Promise<Changes> {
    return this.#inQueue(worktree, into, options, async (context) => {
      const changes = await undo(context, options.onUndone);
      await publish(context.site, await context.site.refs());
      return changes;
    });
  }

  async #inQueue<T>(
    worktree: Worktree,
    into: Workspace,
    options: Pick<MergeContext, "log" | "signal">,
    work: (context: MergeContext) => Promise<T>,
  ): Promise<T> {
    const [site, target] = await this.#sites.pair(worktree, into);
    using _lock = await this.#sites.lock(worktree, options.signal);
    using turn = await this.#enterQueue(target, { signal: options.signal });
    await this.#pool.load(site);
    const result = await work({ ...options, ...turn, site, target });
    mkdirSync(into.root, { recursive: true });
    return result;
  }

  /** Waits until no other merge changes the target's files. */
  async #enterQueue(
    { git: { cwd } }: Parent,
    { log, signal }: Pick<MergeContext, "log" | "signal">,
  ): Promise<Pick<MergeContext, "turn" | "hold"> & Disposable> {
    const turn = await this.#queue.enter(cwd, signal, (pid) => void log?.step("queued", pid).catch(() => {}));
    return { turn, hold: () => this.#sites.lockFiles(cwd), [Symbol.dispose]: () => turn[Symbol.dispose]() };
  }

  /**
   * Commits unmerged work to the branch, or gives back a folder that has none, unless its agent `isAtWork` again by then.
   * Never throws: in doubt, it keeps.
   */
  storeWork(worktree: Worktree, isAtWork = () => false): Promise<WorkLocation> {
    return this.#end(worktree, async (site, found, saved) => {
      if (found.branch) await this.#showBranch(site.worktree);
      if (found.branch || found.doubt || isAtWork()) return await keepFolder(site, found, saved);
      await this.#pool.release(site.folder, !this.#options.isBusy?.(worktree.folder));
      return { ...found, kept: false };
    });
  }

  /** Frees the mount and the memory of a worktree whose agent has ended. */
  async close({ folder }: Worktree, isAtWork: () => boolean): Promise<void> {
    using _work = await this.#sites.lock({ folder });
    const site = this.#sites.find(folder);
    if (!site || isAtWork()) return;
    // A thin folder's site is kept, since it is needed again when its backing is removed.
    if (!site.folder.isThin) this.#sites.forget(folder);
    await site.folder.close();
  }

  /** Removes all but a branch with unmerged work, and a folder whose work no branch could hold. */
  discard(worktree: Worktree): Promise<WorkLocation> {
    return this.#end(worktree, async (site, found, { obstacle, history }) => {
      if (obstacle || history) return found;
      await this.#erase(site);
      const { doubt: _doubt, ...rest } = found;
      return { ...rest, kept: false };
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#sites.all().map(({ folder }) => this.#pool.leave(folder).catch(() => {})));
    await this.#pool[Symbol.asyncDispose]();
  }

  async #end(
    worktree: Worktree,
    decide: (site: Site, found: WorkLocation, saved: Saved) => Promise<WorkLocation>,
  ): Promise<WorkLocation> {
    if (worktree.kind === "custom") return { files: [], kept: true };
    using _work = await this.#sites.lock(worktree);
    const site = this.#sites.of(worktree);
    this.#pool.forget(worktree);
    try {
      const { base, saved } = await site.allRefs();
      if (!base || !saved) {
        if (!site.folder.exists) await this.#erase(site);
        return { files: [], kept: site.folder.exists };
      }
      await this.#pool.load(site);
      const state = await save(site);
      return await decide(site, await locateWork(site, state), state);
    } catch (error) {
      return { files: [], kept: true, doubt: messageOf(error) };
    }
  }

  /** Runs `work` on a child's saved files, with its parent. */
  async #withWork<T>(
    worktree: Worktree,
    other: Workspace,
    options: OpenOptions,
    work: (site: Site, parent: Parent, saved: Saved) => Promise<T>,
  ): Promise<T> {
    const [site, parent] = await this.#sites.pair(worktree, other);
    using _lock = await this.#sites.lock(worktree, options.signal);
    await this.#pool.load(site);
    if (site.folder.isThin) await this.#pool.open(site, options);
    const { conflict } = await site.refs();
    if (conflict && site.folder.exists) await removeEmptied(site, conflict);
    const saved = await save(site);
    if (saved.obstacle) throw new Refusal(`The work in ${worktree.folder} can't be merged: ${saved.obstacle}.`);
    try {
      return await work(site, parent, saved);
    } finally {
      // Deleting a file deletes the folders that it leaves empty.
      mkdirSync(other.root, { recursive: true });
    }
  }

  /** A child whose work is all merged goes on from its parent's present files. */
  async #startAfresh(site: Site): Promise<void> {
    const refs = await site.refs();
    if (!refs.merged || refs.saved !== refs.base || refs.applying) return;
    const parent = await this.#sites.supplierOf(site.worktree);
    if (parent.git.cwd === site.worktree.sources[0]) await catchUp(site, parent, refs);
  }

  async #erase(site: Site): Promise<void> {
    const { folder, worktree } = site;
    this.#pool.forget(worktree);
    await this.#pool.release(folder, false);
    await site.update(Object.fromEntries(Object.keys(await site.readRefs()).map((name) => [name, undefined])));
    this.#sites.forget(folder.path);
    erase(join(worktree.sources[0] ?? folder.path, STAGE + worktree.id));
    // Worktrees of format 1 shared their packages.
    const all = join(this.#home, "worktrees");
    if (!readdirSync(all).some((name) => name.endsWith(".json"))) erase(join(all, ".packages"));
  }

  /** A parent that has a worktree too sees only a copy of the branches. */
  async #showBranch({ sources: [top = ""], repository }: GitWorktree): Promise<void> {
    await this.#sites.find(top)?.folder.borrower.renewRefs(repository);
  }
}
