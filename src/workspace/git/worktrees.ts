import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { Mutex } from "../../core/mutex.ts";
import type { Environment } from "../../core/shell.ts";
import type { Changes, GitWorktree, MergeResult, Settlement, Worktree } from "../../core/worktree.ts";
import { waitForLock } from "../../journal/lock.ts";
import { hidingRules } from "../policy/rules.ts";
import { sweep } from "./carry.ts";
import { Builder, idOf, type SetUpCommand } from "./create.ts";
import { createCustom } from "./custom.ts";
import type { FilterBounds } from "./filters.ts";
import { Git } from "./git.ts";
import { type MergeOptions, merge, type Target, undo } from "./merge.ts";
import { findParent } from "./parent.ts";
import { digest } from "./paths.ts";
import { save } from "./save.ts";
import { readManifest, Site } from "./site.ts";
import { summarize } from "./trees.ts";

export interface WorktreeOptions {
  /** Where worktrees go. */
  folder: string;
  env: Environment;
  /** A shell command that makes `$COVEY_WORKTREE` from `$COVEY_PARENT`, in place of git. */
  createCommand?: string;
  /** Runs in each new folder. */
  setup?: SetUpCommand;
  /** The session's deny rules. Untracked files that they hide stay out of git. */
  deny?: readonly string[];
  filters?: FilterBounds;
}

export interface Worktrees {
  /** A worktree of the parent's present files. A failure leaves nothing behind. */
  create(parent: Workspace, name: string, signal: AbortSignal): Promise<Worktree>;
  /** Commits unmerged work to the branch, or removes a folder that has none. Never throws: in doubt, it keeps. */
  settle(worktree: Worktree): Promise<Settlement>;
  /** Brings the folder back if it was removed. */
  reopen(worktree: Worktree, signal?: AbortSignal): Promise<void>;
  /** Brings the work into `into` as uncommitted changes. After a crash, running it again finishes the job. */
  merge(worktree: Worktree, into: Workspace, options: MergeOptions): Promise<MergeResult>;
  /** Takes the last merge back. */
  undo(worktree: Worktree, into: Workspace): Promise<Changes>;
  /** Removes all but a branch with unmerged work, and a folder whose work no branch could hold. */
  discard(worktree: Worktree): Promise<Settlement>;
}

/** Touches nothing until it is first used. */
export function createWorktrees({ folder, env, createCommand, setup, deny = [], filters }: WorktreeOptions): Worktrees {
  const git = Git.from(env, filters);
  const hiding = hidingRules(deny);
  const mutex = new Mutex();
  let opened: { home: string; builder: Builder } | undefined;

  function open() {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const home = realpathSync(folder);
    opened ??= { home, builder: new Builder(git, home, hiding, setup) };
    return opened;
  }

  /** One merge at a time for each target. A parent's lock is always taken before its child's. */
  async function between<T>(
    worktree: Worktree,
    into: Workspace,
    signal: AbortSignal | undefined,
    work: (site: Site, target: Target) => Promise<T>,
  ): Promise<T> {
    if (worktree.kind === "custom") throw new Refusal(`A command made ${worktree.folder}, so Covey can't merge it.`);
    const { home, builder } = open();
    const parent = await findParent(git, home, into.root, hiding);
    const top = parent.git.cwd;
    if (parent.repository !== worktree.repository || top === worktree.folder) {
      throw new Refusal(`${into.root} isn't another checkout of the repository that has ${worktree.branch}.`);
    }
    using _target = await mutex.take(top, signal);
    using _others = await waitForLock(join(home, ".locks", digest(top)), signal);
    using _child = await mutex.take(worktree.folder, signal);
    try {
      return await work(new Site(git, worktree), { ...parent, hold: () => builder.files.take(top) });
    } finally {
      // Deleting a file deletes the folders that it leaves empty.
      mkdirSync(into.root, { recursive: true });
    }
  }

  async function end(worktree: Worktree, discarding: boolean): Promise<Settlement> {
    if (worktree.kind === "custom") return { files: [], kept: true };
    using _lock = await mutex.take(worktree.folder);
    try {
      return await close(worktree, discarding);
    } catch (error) {
      return { files: [], kept: true, doubt: messageOf(error) };
    }
  }

  async function close(worktree: GitWorktree, discarding: boolean): Promise<Settlement> {
    const site = new Site(git, worktree);
    if (!(await site.refs())) return { files: [], kept: site.manifest !== undefined };
    const { refs, doubt, unique } = await save(site);
    const tip = refs.branch ?? refs.saved;
    const work =
      tip === refs.base ? undefined : { branch: worktree.branch, ...(await summarize(site.git, refs.base, tip)) };
    if (work || refs.branch) await site.update({ branch: work && tip });
    if (work && !discarding) await showBranch(worktree);
    if (discarding ? unique : work || doubt) {
      return { files: [], ...work, kept: site.manifest !== undefined, ...(doubt && { doubt }) };
    }
    await site.remove();
    if (discarding) {
      const names = Object.keys((await site.refs()) ?? {}).filter((name) => name !== "branch");
      await site.update(Object.fromEntries(names.map((name) => [name, undefined])));
      await sweep(open().builder.shelf(worktree.repository));
    }
    return { files: [], ...work, kept: false };
  }

  /** A parent that has a worktree too sees only a copy of the branches. */
  async function showBranch({ sources: [top = "", outer] }: GitWorktree): Promise<void> {
    const parent = outer && readManifest(top);
    if (!parent) return;
    using _lock = await mutex.take(`refs ${top}`);
    await new Site(git, parent.worktree).borrower.lend();
  }

  return {
    async create(parent, name, signal) {
      try {
        const { home, builder } = open();
        const place = join(home, idOf(name));
        using _lock = await mutex.take(place, signal);
        if (!createCommand) return await builder.create(parent, name, signal);
        const worktree = await createCustom(createCommand, { parent, name, folder: place, env }, signal);
        await setup?.(worktree.workspace, signal);
        return worktree;
      } catch (error) {
        signal.throwIfAborted();
        throw new Refusal(`The worktree can't be made. ${messageOf(error)}`, { cause: error });
      }
    },
    async reopen(worktree, signal = new AbortController().signal) {
      if (worktree.kind === "custom") return;
      using _lock = await mutex.take(worktree.folder, signal);
      await open().builder.reopen(new Site(git, worktree), signal);
    },
    merge: (worktree, into, options) =>
      between(worktree, into, options.signal, async (site, target) => {
        await open().builder.reopen(site, options.signal);
        return await merge(site, target, options);
      }),
    undo: (worktree, into) => between(worktree, into, undefined, undo),
    settle: (worktree) => end(worktree, false),
    discard: (worktree) => end(worktree, true),
  };
}
