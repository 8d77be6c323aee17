/**
 * The repository that a child's own git commands use. It borrows the objects of the user's repository and has a copy
 * of its refs, so the child needs to write nothing there. Covey trusts none of it: it only fetches from it, which
 * obeys none of its settings and checks every object.
 */
import * as fs from "node:fs";
import { dirname, join, posix } from "node:path";
import type { Copy } from "../../../core/authority.ts";
import { below } from "../../../workspace/files/paths.ts";
import { operationIn } from "../../../workspace/git/folders.ts";
import type { Git } from "../../../workspace/git/git.ts";
import {
  blockerOf,
  bytesOf,
  entryAt,
  entryIn,
  erase,
  onDisk,
  raw,
  readable,
  readRawFile,
  replaceFile,
  temporaryFolder,
} from "../../../workspace/git/paths.ts";
import { type Index, readIndex, writeIndex } from "../../../workspace/git/snapshot.ts";
import type { Parent } from "../parent.ts";
import { type Lender, refsIn } from "./lender.ts";

const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"];
const LOCAL = { settings: ["protocol.file.allow=always"] };
/** A file with the refs as they were copied from the user's repository, to tell the child's own refs from them. */
const COPIED_REFS = "lent-refs";
/** Copies keep their times and sizes, so under these settings the user's index fits them, and git reads no file again. */
const OWN_CONFIG = "[core]\nrepositoryformatversion = 1\nbare = false\ncheckStat = minimal\ntrustctime = false\n";

/**
 * The entries of a git folder that aren't linked into the borrower. That includes those of LFS and git-annex, which
 * write to them. LFS finds the user's files through the borrowed objects.
 */
const GITS_OWN_FILES =
  /^([A-Z_]+|objects|refs|reftable|logs|info|hooks|branches|remotes|modules|worktrees|lfs|annex|rr-cache|rebase-\w+|sequencer|shallow|description|packed-refs|commondir|gitdir|(config|index|sharedindex|gc|fsmonitor).*|.*\.lock)$/;
/** A marker file that exists between `imitate` and `reset`, so that recovery after a crash knows to reset. */
const IMITATING = "imitating";

interface Fetched {
  /** The commit at its HEAD. Empty if git can't read it. */
  head: string;
  /** Its own branches and stash, where they have commits that neither HEAD nor the user's refs lead to. */
  strays: string[];
}

/**
 * Creates a repository in the worktree for each lender. A mount may hide the lenders' git folders, so they are reached
 * through links, the aliases. Returns the aliases, including the `earlier` ones.
 */
export function borrow(
  top: string,
  lenders: Lender[],
  { keepsState = false, earlier = [] as Copy["lenders"] } = {},
): Copy["lenders"] {
  const aliases = [...earlier];
  for (const lender of lenders) {
    // The child may have put a link in the way.
    if ([posix.join(lender.path, ".git"), ".git/lenders/0"].some((path) => blockerOf(top, path))) continue;
    const folder = join(top, readable(lender.path), ".git");
    if (!keepsState) createRepository(folder, lender);
    let found = aliases.find(({ real }) => below(real, lender.shared));
    if (!found) {
      found = { real: lender.shared, alias: join(top, ".git/lenders", String(aliases.length)) };
      aliases.push(found);
      erase(found.alias);
      fs.mkdirSync(dirname(found.alias), { recursive: true });
      fs.symlinkSync(found.real, found.alias);
    }
    const shared = join(found.alias, below(found.real, lender.shared) ?? "");
    if (!blockerOf(folder, "objects/info/alternates"))
      replaceFile(join(folder, "objects/info/alternates"), `${shared}/objects\n`);
    replaceFile(join(folder, "config"), bytesOf(lender.config + OWN_CONFIG));
    copyHooks(join(lender.shared, "hooks"), join(folder, "hooks"));
    // Tools such as git-crypt keep their keys and scripts beside git's own files.
    const others = fs
      .readdirSync(lender.shared)
      .filter((name) => !GITS_OWN_FILES.test(name) && !entryAt(join(folder, name)));
    for (const name of others) fs.symlinkSync(join(shared, name), join(folder, name));
  }
  return aliases;
}

/** Whether the worktree's repository for a lender is at the lender's commit. */
export function isCurrent(top: string, { path, head }: Lender): boolean {
  const file = posix.join(path, ".git/HEAD");
  return entryIn(top, file)?.isFile() === true && fs.readFileSync(onDisk(top, file), "latin1") === `${head}\n`;
}

function createRepository(folder: string, { own, shared, head, refs }: Lender): void {
  erase(folder);
  for (const inner of ["objects/info", "refs", "info"]) fs.mkdirSync(join(folder, inner), { recursive: true });
  fs.writeFileSync(join(folder, "HEAD"), `${head}\n`);
  for (const file of ["packed-refs", COPIED_REFS]) fs.writeFileSync(join(folder, file), bytesOf(refs && `${refs}\n`));
  const copy = (from: string, file: string) => {
    if (fs.existsSync(join(from, file))) fs.copyFileSync(join(from, file), join(folder, file));
  };
  for (const file of ["shallow", "info/exclude", "info/attributes"]) copy(shared, file);
  copy(own, "info/sparse-checkout");
  copyIndex(own, folder);
}

/** A split index has its bulk in other files. */
function copyIndex(from: string, to: string): void {
  for (const name of fs.readdirSync(from).filter((each) => /^(index|sharedindex\.\w+)$/.test(each))) {
    if (entryAt(join(from, name))?.isFile()) writeIndex(join(to, name), readIndex(join(from, name)));
  }
}

function copyHooks(from: string, to: string): void {
  erase(to);
  const filter = (path: string) => !path.endsWith(".sample") && fs.existsSync(path);
  if (fs.existsSync(from)) fs.cpSync(from, to, { recursive: true, dereference: true, filter });
}

export class Borrower {
  /** Its git folder. */
  readonly folder: string;
  readonly #git: Git;
  /** What this process last set its HEAD to. */
  #head?: string;

  /** `git` runs in the user's repository, with the worktree as its work tree. */
  constructor(git: Git) {
    this.folder = join(git.cwd, ".git");
    this.#git = git;
  }

  get exists(): boolean {
    return entryAt(this.folder)?.isDirectory() === true;
  }

  get operation(): string | undefined {
    return operationIn(this.folder);
  }

  get hasHead(): boolean {
    return /^(ref: |[\da-f]{40})/.test(this.#read("HEAD"));
  }

  /** Whether the child has committed since Covey last set HEAD. */
  get hasCommitted(): boolean {
    return this.#read("logs/HEAD").includes("\tcommit");
  }

  /**
   * Whether HEAD has moved other than by a commit since Covey last set it. Without a reflog, being on a branch counts
   * as moved.
   */
  get hasMoved(): boolean {
    const log = this.#read("logs/HEAD");
    return log ? /\t(?!commit)/.test(log) : this.#read("HEAD").startsWith("ref:");
  }

  /** Whether its refs are as Covey left them. That spares a fetch. */
  get #isUnused(): boolean {
    const hasLooseRefs = () => fs.readdirSync(join(this.folder, "refs")).length > 0;
    const isCopied = this.#read("packed-refs").trim() === this.#read(COPIED_REFS).trim();
    return this.#read("HEAD") === `${this.#head}\n` && isCopied && !hasLooseRefs();
  }

  /**
   * Detaches HEAD at `commit` and resets the index to it. The files stay as they are. `indexes` caches the result for
   * other new worktrees.
   */
  async reset(commit: string, indexes?: Map<string, Promise<Index>>): Promise<void> {
    if (!this.exists) return;
    const making = indexes?.get(commit) ?? this.#editIndex(["read-tree", "--reset", commit]);
    indexes?.set(commit, making);
    const index = await making;
    if (entryIn(this.folder, "logs/HEAD")) erase(join(this.folder, "logs/HEAD"));
    replaceFile(join(this.folder, "HEAD"), `${commit}\n`);
    writeIndex(join(this.folder, "index"), index);
    erase(join(this.folder, IMITATING));
    this.#head = commit;
  }

  get isImitating(): boolean {
    return entryAt(join(this.folder, IMITATING)) !== undefined;
  }

  /** Takes on the parent's branch and index until the next `reset`, so that git shows the work as uncommitted there. */
  async imitate({ gitFolder, head, repository }: Pick<Parent, "gitFolder" | "head" | "repository">): Promise<void> {
    if (!this.exists) return;
    replaceFile(join(this.folder, IMITATING), "");
    replaceFile(join(this.folder, "HEAD"), `${head}\n`);
    await this.renewRefs(repository);
    const [, ref] = /^ref: (.+)/.exec(readRawFile(raw(join(gitFolder, "HEAD"))) ?? "") ?? [];
    const isCopied = ref && this.#read("packed-refs").includes(`${head} ${ref}\n`) && !entryIn(this.folder, ref);
    if (isCopied) replaceFile(join(this.folder, "HEAD"), bytesOf(`ref: ${ref}\n`));
    copyIndex(gitFolder, this.folder);
  }

  /** Sets or clears git's skip-worktree flag on these files, as a sparse checkout does. */
  async setSkipWorktree(paths: string[], isSkipped: boolean): Promise<void> {
    const args = ["update-index", isSkipped ? "--skip-worktree" : "--no-skip-worktree", "-z", "--stdin"];
    const index = await this.#editIndex(args, paths.map((path) => `${path}\0`).join("")).catch(() => undefined);
    if (index && this.exists) writeIndex(join(this.folder, "index"), index);
  }

  /** Starting from the old index spares git from reading every file again, and keeps a sparse checkout sparse. */
  async #editIndex(args: string[], input?: string): Promise<Index> {
    using temporary = temporaryFolder();
    const copy = join(temporary.folder, "index");
    const git = this.#git.withIndex(copy);
    try {
      writeIndex(copy, readIndex(join(this.folder, "index")));
      await git.run(args, { input });
    } catch {
      erase(copy);
      await git.run(args, { input });
    }
    return readIndex(copy);
  }

  /** The files in its index that `commit` lacks, such as one that was added by force. */
  async stagedSince(commit: string): Promise<string[]> {
    using temporary = temporaryFolder();
    const copy = join(temporary.folder, "index");
    writeIndex(copy, readIndex(join(this.folder, "index")));
    return await this.#git
      .withIndex(copy)
      .list(["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", commit]);
  }

  /** Renews its copy of the user's refs, since the old ones may lead to commits that the user has pruned. */
  async renewRefs(repository: string): Promise<void> {
    const refs = await refsIn(this.#git);
    if (!this.exists || this.operation) return;
    const nameOf = (line: string) => line.slice(line.indexOf(" "));
    const copied = this.#copiedRefs();
    // A branch must not move while it is checked out.
    const current = nameOf(this.#read("HEAD").trim());
    const own = (this.#read("packed-refs").match(/^\w+ .+/gm) ?? []).filter(
      (line) => !copied.has(line) || nameOf(line) === current,
    );
    const lines = new Map([...refs.split("\n"), ...own].filter(Boolean).map((line) => [nameOf(line), line]));
    const shallow = join(repository, "shallow");
    if (fs.existsSync(shallow)) replaceFile(join(this.folder, "shallow"), fs.readFileSync(shallow));
    replaceFile(join(this.folder, "packed-refs"), bytesOf([...lines.values(), ""].join("\n")));
    replaceFile(join(this.folder, COPIED_REFS), bytesOf([refs, ...own.filter((line) => copied.has(line))].join("\n")));
  }

  /**
   * Fetches its commits into the user's repository, which already has `known`. Its other branch tips get refs below
   * `prefix`.
   */
  async fetch(known: string, prefix: string): Promise<Fetched> {
    try {
      if (this.#isUnused) return { head: known, strays: [] };
      const listing = await this.#git.run(["ls-remote", this.folder], LOCAL);
      const head = /^\w+(?=\tHEAD$)/m.exec(listing)?.[0] ?? "";
      if (head && head !== known) await this.#git.run([...FETCH, this.folder, head], LOCAL);
      const copied = this.#copiedRefs();
      const own = [...listing.matchAll(/^(\w+)\t(refs\/(?:heads\/.+|stash))$/gm)]
        .map(([, tip = "", ref = ""]) => ({ tip, ref }))
        .filter(({ tip, ref }) => tip !== head && !copied.has(`${tip} ${ref}`));
      const tips = own.map(({ tip }) => tip);
      const apart = await this.#keep(tips, [known, head], prefix).catch(() => tips);
      return { head, strays: own.filter(({ tip }) => apart.includes(tip)).map(({ ref }) => ref) };
    } catch {
      return { head: "", strays: [] };
    }
  }

  /**
   * Gives the tips refs, so that the user's `git gc` keeps what they build on. Returns the commits that only they lead
   * to.
   */
  async #keep(tips: string[], others: string[], prefix: string): Promise<string[]> {
    if (tips.length === 0) return [];
    await this.#git.run([...FETCH, this.folder, ...tips.map((tip) => `${tip}:${prefix}${tip}`)], LOCAL);
    const query = ["rev-list", ...tips, "--not", ...others, "--branches", "--tags", "--remotes"];
    return (await this.#git.run(query)).split("\n");
  }

  #copiedRefs(): Set<string> {
    return new Set(this.#read(COPIED_REFS).split("\n"));
  }

  #read(path: string): string {
    return entryIn(this.folder, path)?.isFile() ? fs.readFileSync(join(this.folder, path), "latin1") : "";
  }
}
