/** Picks and prepares the folder that a check runs in: the child's own, or a scratch one. */
import type { Workspace } from "../../../core/authority.ts";
import type { Snapshot } from "../../../workspace/git/snapshot.ts";
import { diff, pathsOf } from "../../../workspace/git/trees.ts";
import { makeFolders } from "../folder/empty.ts";
import type { FolderPool, OpenOptions, SetUp } from "../folder/pool.ts";
import { foldersOf } from "../merge/folders.ts";
import { save } from "../merge/save.ts";
import type { Parent } from "../parent.ts";
import type { Site } from "../site.ts";
import type { Sites } from "../sites.ts";
import { planWorktree, type Starts } from "../start.ts";
import type { GitWorktree } from "../worktree.ts";
import { type Check, runCheck } from "./check.ts";

interface CheckerParts {
  sites: Sites;
  starts: Starts;
  pool: FolderPool;
  /** Covey's data folder. */
  home: string;
  setup?: SetUp;
  isBusy?(folder: string): boolean;
}

export class Checker {
  readonly #parts: CheckerParts;

  constructor(parts: CheckerParts) {
    this.#parts = parts;
  }

  /** Runs the check on the child's present files. */
  async check(worktree: GitWorktree, check: Check, opening: OpenOptions): Promise<string | undefined> {
    const { sites, pool } = this.#parts;
    const site = sites.of(worktree);
    using _lock = await sites.lock(worktree, opening.signal);
    await pool.open(site, opening);
    const [{ refs }, parent] = await Promise.all([save(site), sites.supplierOf(worktree)]);
    const present = await parent.snapshot();
    return await this.checkSaved(site, check, { ...opening, parent, present, saved: refs.saved });
  }

  /** For a caller that has the worktree's lock, and has opened and saved it. */
  async checkSaved(
    site: Site,
    check: Check,
    options: OpenOptions & { parent: Parent; present: Snapshot; saved: string },
  ): Promise<string | undefined> {
    const { pool, setup, isBusy } = this.#parts;
    const { folder, git } = site;
    const { parent, present, saved } = options;
    makeFolders(folder.top, await foldersOf(git, (await site.refs()).undone));
    return await runCheck(folder, check, {
      ...options,
      differing: pathsOf(await diff(git, saved, present.tree)),
      refresh: (remount) => pool.refresh(folder, parent, present, options, remount && !isBusy?.(folder.path)),
      isSetUp: setup !== undefined,
    });
  }

  /** Runs the check in a scratch folder, on the child's files without its work. */
  async checkWithout(worktree: GitWorktree, check: Check, opening: OpenOptions): Promise<string | undefined> {
    const { base } = await this.#parts.sites.of(worktree).refs();
    return await this.#checkInScratch(worktree, base, check, opening);
  }

  /** Runs the check in a scratch folder, on a workspace's present files. */
  async tryCheck(workspace: Workspace, check: Check, opening: OpenOptions): Promise<string | undefined> {
    const { starts, home } = this.#parts;
    const start = await starts.of(workspace.root);
    return await this.#checkInScratch(planWorktree(start, workspace, "trial", home), start.commit, check, opening);
  }

  async #checkInScratch(
    like: GitWorktree,
    saved: string,
    check: Check,
    opening: OpenOptions,
  ): Promise<string | undefined> {
    const { sites, pool, isBusy } = this.#parts;
    const folder = await pool.scratch(like, saved, opening);
    try {
      return await runCheck(folder, check, { ...opening, parent: await sites.supplierOf(like), saved, differing: [] });
    } finally {
      await pool.release(folder, !isBusy?.(folder.path));
    }
  }
}
