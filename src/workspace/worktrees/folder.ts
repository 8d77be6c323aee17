import * as fs from "node:fs";
import { join } from "node:path";
import type { Copy, Layer, Mount, Workspace } from "../../core/authority.ts";
import type { GitWorktree } from "../../core/worktree.ts";
import type { Git } from "../git/git.ts";
import { isFile, readable, replaceFile, scratch, within } from "../git/paths.ts";
import type { Snapshot } from "../git/snapshot.ts";
import { diff, pathsOf, treeOf, writeTree } from "../git/trees.ts";
import { Borrower } from "./borrower.ts";
import type { Checkout } from "./checkout.ts";
import { Ledger } from "./ledger.ts";
import { type Entries, folderOf, modeOf } from "./listing.ts";

/** Lies beside a folder, out of the child's reach, for as long as the folder is complete. Its paths are raw. */
export interface Manifest {
  worktree: GitWorktree;
  /** The topmost extras, and what set-up added. Nothing in them is work. */
  carried: string[];
  /** The extras that are too large to copy, and those that deny rules hide. */
  large: string[];
  withheld: string[];
  /** Submodules and other repositories of the parent's. */
  repositories: string[];
  /** Where it has repositories of its own, and whose objects they borrow. */
  gitFolders: string[];
  lenders: Copy["lenders"];
  /** It needs no mount. `python` then goes on the import path. */
  relocated: boolean;
  python: string[];
  /** The files of its commits that the ledger doesn't vouch for, since the child or a merge has written them. */
  written: string[];
}

export interface FolderState extends Snapshot {
  changes: Entries;
  /** The changed paths that the tree doesn't cover. */
  changedExtras: string[];
  /** Repositories that the child made. */
  nested: string[];
}

export type Mounter = (copy: Copy, layer: Layer) => Promise<Mount | undefined>;

/**
 * A worktree's files. The child can write its own repository, so git always runs on the user's, with the folder named
 * outright.
 */
export class Folder implements Checkout {
  readonly worktree: GitWorktree;
  readonly path: string;
  /** For Covey's own files. */
  readonly privateFolder: string;
  readonly git: Git;
  readonly borrower: Borrower;
  /** Names the commit that has its files as they were last saved. */
  readonly #saved: string;
  #manifest?: Manifest;
  #ledger?: Ledger;
  #mount?: Mount;

  constructor(git: Git, worktree: GitWorktree, saved: string) {
    const { folder, repository, sources } = worktree;
    this.worktree = worktree;
    this.path = folder;
    this.privateFolder = `${folder}.private`;
    this.git = git.at(folder, { GIT_DIR: repository, GIT_WORK_TREE: folder }, sources.at(-1));
    this.borrower = new Borrower(this.git);
    this.#saved = saved;
  }

  get top(): string {
    return this.#mount?.top ?? this.path;
  }

  get gitFolder(): string {
    return this.borrower.folder;
  }

  get exists(): boolean {
    return fs.existsSync(`${this.path}.json`) && fs.existsSync(this.path);
  }

  /** Commands can run in it. */
  get isReady(): boolean {
    return this.#mount !== undefined || this.#manifest?.relocated === true;
  }

  /** The first release kept none. */
  get hasLedger(): boolean {
    return this.#ledger !== undefined || fs.existsSync(this.#ledgerFile);
  }

  get manifest(): Manifest {
    this.#manifest ??= JSON.parse(fs.readFileSync(`${this.path}.json`, "utf8")) as Manifest;
    return this.#manifest;
  }

  get ledger(): Ledger {
    this.#ledger ??= Ledger.read(this.#ledgerFile);
    return this.#ledger;
  }

  get copy(): Copy {
    const { lenders, python, withheld } = this.manifest;
    const checkout = this.worktree.sources.at(-1) ?? this.path;
    const inside = (path: string) => join(this.path, readable(path));
    return {
      folder: this.path,
      checkout,
      lenders,
      importPath: python.map(inside),
      withheld: withheld.map(inside),
      mount: this.#mount,
    };
  }

  get workspace(): Workspace {
    return { ...this.worktree.workspace, copy: this.copy };
  }

  /** While it is filled, these are only in memory. */
  begin(manifest: Manifest, ledger: Ledger): void {
    this.#manifest = manifest;
    this.#ledger = ledger;
  }

  /** Stores the ledger and the manifest, and so marks the folder as complete. */
  complete(): void {
    this.ledger.write(this.#ledgerFile);
    replaceFile(`${this.path}.json`, JSON.stringify(this.manifest));
  }

  /** Returns whether this machine can mount it over `source`. */
  async mount(mounter: Mounter | undefined, source: string): Promise<boolean> {
    await this.unmount();
    const scratch = join(this.privateFolder, "mount");
    fs.mkdirSync(scratch, { recursive: true });
    this.#mount = await mounter?.(this.copy, { source, paths: this.manifest.large.map(readable), scratch });
    return this.#mount !== undefined;
  }

  async unmount(): Promise<void> {
    await using _mount = this.#mount;
    this.#mount = undefined;
  }

  /** Frees its memory too. All is read again when it is next needed. */
  async close(): Promise<void> {
    this.#manifest = this.#ledger = undefined;
    await this.unmount();
  }

  changes(): Promise<Entries> {
    const gitFolders = new Set(this.manifest.gitFolders);
    return this.ledger.changesIn(this.path, (path) => within(path, gitFolders), this.manifest.written);
  }

  async leavesOut(paths: string[]): Promise<string[]> {
    const written = new Set(this.manifest.written);
    return paths.filter((path) => !this.ledger.entries.has(path) && !written.has(path));
  }

  expect(paths: string[]): void {
    const written = new Set([...this.manifest.written, ...paths]);
    if (written.size === this.manifest.written.length) return;
    this.manifest.written = [...written];
    if (this.exists) replaceFile(`${this.path}.json`, JSON.stringify(this.manifest));
  }

  /** Stores its present files as a tree, and reads only those that have changed. */
  async snapshot(known: string[] = []): Promise<FolderState> {
    const changes = await this.changes();
    const { entries } = this.ledger;
    const written = new Set(this.manifest.written);
    const { tracked = [], other = [] } = Object.groupBy(changes.keys(), (path) =>
      written.has(path) || entries.get(path)?.tracked ? "tracked" : "other",
    );
    const { added, ignored, nested } = await this.#sortOut(other, changes, known);
    const { present = [], gone = [] } = Object.groupBy([...tracked, ...added], (path) =>
      isFile(changes.get(path)) ? "present" : "gone",
    );
    this.expect(present);
    const work = new Set(added);
    const { carried, repositories, withheld } = this.manifest;
    return {
      tree: await this.#store(present, gone, changes),
      ignored: [...carried, ...ignored],
      repositories: [...repositories, ...nested],
      withheld,
      changes,
      changedExtras: other.filter((path) => !work.has(path) && !changes.get(path)?.isDirectory()),
      nested,
    };
  }

  /** Which of the paths that no commit has held are new work. */
  async #sortOut(paths: string[], changes: Entries, known: string[]) {
    const carried = new Set(this.manifest.carried);
    const present = paths.filter((path) => changes.get(path));
    const ignored = await this.#ignored(present);
    const isNew = (path: string) => !ignored.has(path) && !within(path, carried);
    const repositories = new Set(present.filter((path) => path.endsWith("/.git") && isNew(path)).map(folderOf));
    const files = present.filter((path) => isFile(changes.get(path)) && !within(path, repositories));
    // An ignored file counts once the child has added it by force, or another tree has it.
    const forced = files.some((path) => ignored.has(path)) ? await this.#forced(known) : new Set<string>();
    return {
      added: files.filter((path) => isNew(path) || (ignored.has(path) && forced.has(path))),
      ignored: [...ignored].filter(
        (path) => !forced.has(path) && !ignored.has(folderOf(path)) && !within(path, carried),
      ),
      nested: [...repositories],
    };
  }

  async #ignored(paths: string[]): Promise<Set<string>> {
    return paths.length > 0 ? await ignoredBy(this.git, paths) : new Set();
  }

  async #forced(known: string[]): Promise<Set<string>> {
    const staged = this.borrower.stagedSince(this.#saved).catch(() => []);
    const others = known.map(async (tree) =>
      pathsOf((await diff(this.git, this.#saved, tree)).filter(({ after }) => after)),
    );
    return new Set((await Promise.all([staged, ...others])).flat());
  }

  async #store(present: string[], gone: string[], changes: Entries): Promise<string> {
    if (present.length + gone.length === 0) return await treeOf(this.git, this.#saved);
    using temporary = scratch();
    const git = this.git.withIndex(join(temporary.folder, "index"));
    await git.run(["read-tree", this.#saved]);
    await git.feed(["update-index", "--force-remove"], gone);
    await git.feed(["update-index", "--add", "--remove", "--replace"], present);
    // With core.fileMode off, git wouldn't notice a chmod.
    const isExecutable = (mode = 0) => Boolean(mode & 0o100);
    const chmodded = present.filter((path) => {
      const [now, before] = [changes.get(path), this.ledger.entries.get(path)];
      return now?.isFile() && isExecutable(now.mode) !== isExecutable(before && modeOf(before.stamp));
    });
    for (const [sign, paths] of Map.groupBy(chmodded, (path) => (isExecutable(changes.get(path)?.mode) ? "+" : "-"))) {
      await git.feed(["update-index", `--chmod=${sign}x`], paths);
    }
    return await writeTree(git);
  }

  get #ledgerFile(): string {
    return join(this.privateFolder, "ledger.json");
  }
}

/** Which of the paths, from the top of `git`, its ignore rules cover. */
export async function ignoredBy(git: Git, paths: string[]): Promise<Set<string>> {
  // The dot keeps git from reading a name as a pattern.
  const input = paths.map((path) => `./${path}\0`).join("");
  const found = await git.list(["check-ignore", "--no-index", "-z", "--stdin"], { input, lenient: true });
  return new Set(found.map((path) => path.slice(2)));
}
