import * as fs from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { GitWorktree } from "../../core/worktree.ts";
import { Borrower } from "./borrower.ts";
import type { Git } from "./git.ts";
import { entryAt, erase, replaceFile, scratch } from "./paths.ts";
import { type Checkout, copyIndex } from "./snapshot.ts";

/** All that is known of a worktree's work and merges. */
export interface Refs {
  /** The last state that child and parent had in common. */
  base: string;
  /** The child's files when they were last committed. */
  saved: string;
  /** Follows `saved` while there is unmerged work. */
  branch?: string;
  /** The child's files are on their way from this commit to `saved`. */
  syncing?: string;
  /** The parent's files are on their way to this commit from its first parent. */
  applying?: string;
  /** The last `applying` that was finished. */
  merged?: string;
  /** The sides of the last three-way merge. Their names label the conflict markers. */
  child?: string;
  parent?: string;
  /** A conflict that may be unresolved, as the child got it. Its message lists the files. */
  conflict?: string;
  /** The child's files as the last check left them. */
  checked?: string;
}

/** Lies beside a folder, out of the child's reach, for as long as the folder is complete. */
export interface Manifest {
  worktree: GitWorktree;
  carried: string[];
  /** Of its files outside git when it was made. */
  fingerprint: string;
}

export function readManifest(folder: string): Manifest | undefined {
  const file = `${folder}.json`;
  return fs.existsSync(file) && fs.existsSync(folder) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}

/**
 * A worktree on disk, and its refs in the user's repository. The child can write its own repository, so git always
 * runs on the user's, with the folder named outright.
 */
export class Site {
  readonly worktree: GitWorktree;
  readonly borrower: Borrower;
  /** For objects and refs. It works without the folder. */
  readonly git: Git;
  readonly #inFolder: Git;

  constructor(git: Git, worktree: GitWorktree) {
    this.worktree = worktree;
    const { repository, folder, sources } = worktree;
    this.git = git.at(repository, { GIT_DIR: repository });
    this.borrower = new Borrower(this.git, worktree);
    this.#inFolder = this.git.at(folder, { GIT_WORK_TREE: folder }, sources.at(-1));
  }

  get manifest(): Manifest | undefined {
    return readManifest(this.worktree.folder);
  }

  get checkout(): Checkout {
    return {
      git: this.#inFolder,
      index: join(this.borrower.folder, "index"),
      borrows: true,
      head: this.ref("saved"),
      carried: new Set(this.manifest?.carried),
    };
  }

  ref(name: string): string {
    return name === "branch" ? `refs/heads/${this.worktree.branch}` : `refs/covey/${this.worktree.id}/${name}`;
  }

  /** Undefined once it is discarded. */
  async refs(): Promise<Refs | undefined> {
    const lines = await this.git.run([
      "for-each-ref",
      "--format=%(refname) %(objectname)",
      this.ref(""),
      this.ref("branch"),
    ]);
    const found: Partial<Refs> = {};
    for (const [, ref = "", value] of lines.matchAll(/(\S+) (\S+)/g)) {
      if (ref === this.ref("branch")) found.branch = value;
      else if (ref.startsWith(this.ref(""))) found[ref.slice(this.ref("").length) as keyof Refs] = value;
    }
    const { base, saved, branch } = found;
    // A branch that only lags is left from a crash between the two updates.
    if (saved && branch && branch !== saved && !(await this.git.run(["rev-list", "-1", branch, `^${saved}`]))) {
      found.branch = saved;
    }
    return base && saved ? { ...found, base, saved } : undefined;
  }

  /** Undefined deletes a ref. Git writes them in the given order, and a crash can fall between any two. */
  async update(changes: { [Name in keyof Refs]?: string | undefined }): Promise<void> {
    const entries = Object.entries(changes).map(([name, value]) => [this.ref(name), value] as const);
    // Only the holder of this worktree's lock writes these refs, so git's lock on one is left from a crash.
    for (const [ref] of entries) if (entryAt(this.#lockOf(ref))) erase(this.#lockOf(ref));
    const input = entries.map(([ref, value]) => (value ? `update ${ref} ${value}\n` : `delete ${ref}\n`)).join("");
    await this.git.run(["update-ref", "--no-deref", "--stdin"], { input, settings: ["core.packedRefsTimeout=10000"] });
  }

  #lockOf(ref: string): string {
    return join(this.worktree.repository, `${ref}.lock`);
  }

  /** Moves the child's HEAD and index to a commit that already has its files. */
  async adopt(commit: string): Promise<void> {
    using temporary = scratch();
    const copy = join(temporary.folder, "index");
    const { git, index } = this.checkout;
    try {
      // Starting from the old index spares git from reading every file again.
      copyIndex(index, copy);
      await git.withIndex(copy).run(["read-tree", "--reset", commit]);
    } catch {
      erase(copy);
      await git.withIndex(copy).run(["read-tree", commit]);
    }
    await this.borrower.setHead(commit);
    copyIndex(copy, index);
    // Deleting a file deletes the folders that it leaves empty.
    fs.mkdirSync(this.worktree.workspace.root, { recursive: true });
  }

  async build(commit: string): Promise<void> {
    await this.remove();
    fs.mkdirSync(this.worktree.folder, { recursive: true });
    await this.borrower.setHead(commit);
    const { git, index } = this.checkout;
    await git.withIndex(index).run(["read-tree", "--reset", "-u", commit]);
    fs.mkdirSync(this.worktree.workspace.root, { recursive: true });
  }

  complete(manifest: Omit<Manifest, "worktree">): void {
    replaceFile(`${this.worktree.folder}.json`, JSON.stringify({ worktree: this.worktree, ...manifest }));
  }

  /** The manifest goes first, so that a half-removed folder is never taken for the child's deletions. */
  async remove(): Promise<void> {
    erase(`${this.worktree.folder}.json`);
    await rm(this.worktree.folder, { recursive: true, force: true });
  }
}
