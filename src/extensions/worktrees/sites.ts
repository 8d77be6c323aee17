import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { Mutex } from "../../core/mutex.ts";
import { below } from "../../workspace/files/paths.ts";
import type { Git } from "../../workspace/git/git.ts";
import type { Rule } from "../../workspace/policy/rules.ts";
import { findCheckout, type Parent } from "./parent.ts";
import { Site } from "./site.ts";
import type { GitWorktree, Worktree } from "./worktree.ts";

/** The worktrees that this process is using, their locks, and the checkouts around them. */
export class Sites {
  readonly #git: Git;
  readonly #home: string;
  readonly #hiding: Rule[];
  /** By folder. */
  readonly #known = new Map<string, Site>();
  readonly #locks = new Mutex();

  constructor(git: Git, home: string, hiding: Rule[]) {
    this.#git = git;
    this.#home = home;
    this.#hiding = hiding;
  }

  find(folder: string): Site | undefined {
    return this.#known.get(folder);
  }

  all(): Site[] {
    return [...this.#known.values()];
  }

  forget(folder: string): void {
    this.#known.delete(folder);
  }

  /** Guards all that is done to a worktree. Take it before a turn in the merge queue. */
  lock({ folder }: Pick<Worktree, "folder">, signal?: AbortSignal): Promise<Disposable> {
    return this.#locks.take(`worktree ${folder}`, signal);
  }

  /** Keeps a merge from changing a checkout's files while they are read for a new worktree. Take it last. */
  lockFiles(top: string): Promise<Disposable> {
    return this.#locks.take(`files ${top}`);
  }

  of(worktree: GitWorktree, isNew = false): Site {
    const site = this.find(worktree.folder) ?? new Site(this.#git, worktree, isNew);
    this.#known.set(worktree.folder, site);
    return site;
  }

  async pair(worktree: Worktree, other: Workspace): Promise<[Site, Parent]> {
    if (worktree.kind === "custom") throw new Refusal(`A command made ${worktree.folder}, so Covey can't merge it.`);
    const parent = await this.parentAt(other.root);
    if (parent.repository !== worktree.repository || parent.git.cwd === worktree.folder) {
      throw new Refusal(`${other.root} isn't another checkout of the repository that has ${worktree.branch}.`);
    }
    return [this.of(worktree), parent];
  }

  /** The checkout around `root`. A worktree's must be open. */
  async parentAt(root: string): Promise<Parent> {
    const inner = below(join(this.#home, "worktrees"), root);
    if (!inner) return await findCheckout(this.#git, root, this.#home, this.#hiding);
    const site = this.find(join(this.#home, "worktrees", inner.replace(/\/.*/s, "")));
    if (!site?.folder.isReady) throw new Refusal(`${root} isn't a complete git worktree.`);
    const { folder, worktree } = site;
    const { saved } = await site.refs();
    const [{ hides }, { head }] = await Promise.all([
      this.#checkoutOf(worktree),
      folder.borrower.fetch(saved, site.ref("")),
    ]);
    return {
      git: folder.git,
      top: folder.top,
      gitFolder: folder.gitFolder,
      snapshot: (known) => folder.snapshot(known),
      leavesOut: (paths) => folder.leavesOut(paths),
      copyUp: (paths) => folder.copyUp(paths),
      revertSetUp: (paths) => folder.revertSetUp(paths),
      markWritten: (paths) => folder.markWritten(paths),
      head: head || saved,
      repository: worktree.repository,
      sources: [folder.path, ...worktree.sources],
      hides,
      layered: folder.manifest.large,
      relocated: folder.manifest.relocated,
    };
  }

  /** The nearest of a worktree's sources that is open. */
  supplierOf(worktree: GitWorktree): Promise<Parent> {
    const open = worktree.sources.find((top) => this.find(top)?.folder.isReady);
    return open ? this.parentAt(open) : this.#checkoutOf(worktree);
  }

  /** The user's checkout, from the session's own folder in it, to which deny rules are relative. */
  #checkoutOf({ sources, folder, workspace }: GitWorktree): Promise<Parent> {
    const top = sources.at(-1) ?? folder;
    const root = join(top, relative(folder, workspace.root));
    return findCheckout(this.#git, existsSync(root) ? root : top, this.#home, this.#hiding);
  }
}
