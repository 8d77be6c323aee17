import { join } from "node:path";
import { Refusal } from "../../core/errors.ts";
import type { Git } from "../../workspace/git/git.ts";
import { entryAt, erase } from "../../workspace/git/paths.ts";
import { Folder } from "./folder/folder.ts";
import type { GitWorktree } from "./worktree.ts";

/** The git refs that record a worktree's work and merges. */
export interface Refs {
  /** The last state that child and parent had in common. */
  base: string;
  /** The child's files when they were last committed. */
  saved: string;
  /** The child's files are on their way from this commit to `saved`. */
  syncing?: string;
  /** The parent's files are on their way to this commit from its first parent. */
  applying?: string;
  /** The last `applying` that was finished. Its third parent is the one before. */
  merged?: string;
  /** A merge that was undone, whose empty folders the next is to make again. */
  undone?: string;
  /** The sides of the last three-way merge. Their names label the conflict markers. */
  child?: string;
  parent?: string;
  /** A conflict that may be unresolved, as the child got it. Its message lists the files. */
  conflict?: string;
  /** The child's files as a check left them when a crash cut it short. */
  checked?: string;
  /** What its branch held when Covey last wrote or read it. */
  published?: string;
  /** The user has checked its branch out or committed to it, so that is theirs to delete. */
  claimed?: string;
}

/** A worktree: its folder, which it has only while that is needed, and its refs in the user's repository. */
export class Site {
  readonly worktree: GitWorktree;
  readonly folder: Folder;
  /** Runs in the user's repository, so it works without the folder. */
  readonly git: Git;
  #known?: Partial<Refs>;

  /** With `isNew`, it has no refs yet, so none are read. */
  constructor(git: Git, worktree: GitWorktree, isNew = false) {
    this.#known = isNew ? {} : undefined;
    this.worktree = worktree;
    this.git = git.at(worktree.repository, { GIT_DIR: worktree.repository });
    this.folder = new Folder(git, worktree, this.ref("saved"));
  }

  ref(name: string): string {
    return `refs/covey/${this.worktree.id}/${name}`;
  }

  /** Only this process writes them, so they are read once. */
  async allRefs(): Promise<Partial<Refs>> {
    this.#known ??= await this.readRefs();
    return this.#known;
  }

  async readRefs(): Promise<Partial<Refs>> {
    const lines = await this.git.run(["for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", this.ref("")]);
    return Object.fromEntries(lines.matchAll(/(\S+) (\S+)/g).map(([, name, value]) => [name, value]));
  }

  async refs(): Promise<Refs> {
    const { base, saved, ...rest } = await this.allRefs();
    if (!base || !saved) throw new Refusal(`The worktree for ${this.worktree.branch} was discarded.`);
    return { ...rest, base, saved };
  }

  /**
   * Sets refs to object ids, or deletes those that are undefined. Git writes them in the given order and deletes last,
   * and a crash can fall between any two.
   */
  async update(changes: { [Name in keyof Refs]?: string | undefined }): Promise<void> {
    const before = this.#known;
    const lines = Object.entries(changes)
      .filter(([name, value]) => !before || before[name as keyof Refs] !== value)
      .map(([name, value]) => [this.ref(name), value] as const);
    if (lines.length === 0) return;
    await this.write(lines.map(([ref, value]) => (value ? ["update", ref, value] : ["delete", ref])));
    this.#known = before && { ...before, ...changes };
  }

  /** Runs commands of `git update-ref --stdin`. */
  async write(commands: [verb: string, ref: string, ...values: string[]][]): Promise<void> {
    this.#known = undefined;
    // Only the holder of this worktree's lock writes these refs, so git's lock on one is left from a crash.
    const locks = commands.map(([, ref]) => join(this.worktree.repository, `${ref}.lock`));
    for (const lock of locks) if (entryAt(lock)) erase(lock);
    const input = commands.map((command) => `${command.join(" ")}\n`).join("");
    await this.git.run(["update-ref", "--no-deref", "--stdin"], { input, settings: ["core.packedRefsTimeout=10000"] });
  }
}
