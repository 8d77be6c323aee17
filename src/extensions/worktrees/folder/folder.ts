import * as fs from "node:fs";
import { join } from "node:path";
import type { Copy, Layer, Mount, Workspace } from "../../../core/authority.ts";
import type { Git } from "../../../workspace/git/git.ts";
import { entryIn, onDisk, readable, replaceFile, within } from "../../../workspace/git/paths.ts";
import { diff, pathsOf } from "../../../workspace/git/trees.ts";
import type { Checkout } from "../checkout.ts";
import { Borrower } from "../repository/borrower.ts";
import { prepareTransfer } from "../transfer/transfer.ts";
import type { GitWorktree } from "../worktree.ts";
import { BackedFiles, type Backing, type BackingPlan } from "./backing.ts";
import { Ledger } from "./ledger.ts";
import { type Entries, stampOf } from "./listing.ts";
import type { SetUpEdit } from "./set-up.ts";
import { copyIn, deletedWithFolders, removeWhiteouts, stillBacked } from "./thin.ts";
import { type FolderState, findWork } from "./work.ts";

/**
 * Describes a worktree's folder. It is stored beside the folder, out of the child's reach, once the folder is complete.
 * Its paths are raw.
 */
export interface Manifest {
  worktree: GitWorktree;
  /** The topmost extras, and the files that the set-up command added. Nothing in them counts as the child's work. */
  carried: string[];
  /** The extras that are too large to copy, and those that deny rules hide. */
  large: string[];
  withheld: string[];
  /** Submodules and other repositories of the parent's. */
  repositories: string[];
  /** The folder's own `.git` folders, and the user's repositories whose objects they borrow. */
  gitFolders: string[];
  lenders: Copy["lenders"];
  /** The folder works without a mount. The `python` folders then go on Python's import path. */
  relocated: boolean;
  python: string[];
  /** Some of its tracked files come from a backing. */
  isThin?: boolean;
  /** The files that the child or a merge has written. They are read on every save, whatever the ledger says. */
  written: string[];
  setUpEdits?: SetUpEdit[];
}

export type Mounter = (copy: Copy, layer: Layer) => Promise<Mount | undefined>;

/**
 * A worktree's files. Covey runs git on the user's repository with this folder as the work tree, because the child can
 * write to the folder's own repository.
 */
export class Folder implements Checkout {
  readonly worktree: GitWorktree;
  readonly path: string;
  /** For Covey's own files. */
  readonly privateFolder: string;
  readonly git: Git;
  readonly borrower: Borrower;
  /** The ref of the commit that has its files as they were last saved. */
  readonly saved: string;
  #manifest?: Manifest;
  #ledger?: Ledger;
  #mount?: Mount;
  /** A backing lasts only as long as the process. */
  backing?: Backing;
  #makingWhole?: Promise<void>;

  constructor(git: Git, worktree: GitWorktree, saved: string) {
    const { folder, repository, sources } = worktree;
    this.worktree = worktree;
    this.path = folder;
    this.privateFolder = `${folder}.private`;
    this.git = git.at(folder, { GIT_DIR: repository, GIT_WORK_TREE: folder }, sources.at(-1));
    this.borrower = new Borrower(this.git);
    this.saved = saved;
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

  get isThin(): boolean {
    return (this.#manifest !== undefined || this.exists) && this.manifest.isThin === true;
  }

  /** False for a folder that the first release made. */
  get hasLedger(): boolean {
    return this.#ledger !== undefined || fs.existsSync(this.#ledgerFile);
  }

  get manifest(): Manifest {
    this.#manifest ??= JSON.parse(fs.readFileSync(`${this.path}.json`, "utf8")) as Manifest;
    return this.#manifest;
  }

  get ledger(): Ledger {
    this.#ledger ??= Ledger.read(this.#ledgerFile);
    if (this.isThin) this.#ledger.backed ??= BackedFiles.read(this.#backedFile);
    return this.#ledger;
  }

  get setUpEdits(): SetUpEdit[] {
    return (this.exists && this.manifest.setUpEdits) || [];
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
      ...(this.isThin && { makeWhole: () => this.makeWhole() }),
    };
  }

  get workspace(): Workspace {
    return { ...this.worktree.workspace, copy: this.copy };
  }

  /** Sets the manifest and the ledger in memory only, until `persist`. */
  begin(manifest: Manifest, ledger: Ledger): void {
    this.#manifest = manifest;
    this.#ledger = ledger;
  }

  setBacking({ backing, backed, file }: BackingPlan): void {
    fs.linkSync(file, this.#backedFile);
    this.backing = backing;
    if (this.#ledger) this.#ledger.backed = backed;
  }

  /** Stores the ledger and the manifest, and so marks the folder as complete. */
  persist(): void {
    this.ledger.write(this.#ledgerFile);
    replaceFile(`${this.path}.json`, JSON.stringify(this.manifest));
  }

  /** Mounts the folder over `source`. Returns false if this machine can't. */
  async mount(mounter: Mounter | undefined, source: string): Promise<boolean> {
    await this.unmount();
    const scratch = join(this.privateFolder, "mount");
    fs.mkdirSync(scratch, { recursive: true });
    const { large } = this.manifest;
    const backing = this.isThin ? this.backing?.path : undefined;
    this.#mount = await mounter?.(this.copy, { source, paths: large.map(readable), backing, scratch });
    return this.#mount !== undefined;
  }

  async unmount(): Promise<void> {
    await using _mount = this.#mount;
    this.#mount = undefined;
  }

  /** Unmounts the folder and frees its memory. The manifest and the ledger are read again when next needed. */
  async close(): Promise<void> {
    await this.#makingWhole?.catch(() => {});
    this.#manifest = this.#ledger = undefined;
    await this.unmount();
  }

  /** Turns a thin folder into a whole one, by copying in the files that came from its backing. */
  makeWhole(): Promise<void> {
    this.#makingWhole ??= this.#dropBacking().finally(() => {
      this.#makingWhole = undefined;
    });
    return this.#makingWhole;
  }

  async #dropBacking(): Promise<void> {
    if (!this.isThin) return;
    await copyIn(this, await stillBacked(this));
    // The other backed files were changed or deleted. That must still be known once their whiteouts are gone.
    const { entries, backed } = this.ledger;
    this.markWritten([...(backed?.files.keys() ?? [])].filter((path) => !entries.has(path)));
    this.manifest.isThin = false;
    this.ledger.backed = undefined;
    if (this.exists) this.persist();
    await this.#mount?.dropBacking();
    await removeWhiteouts(this);
    await this.#mount?.refresh();
  }

  async copyUp(paths: string[]): Promise<void> {
    // Until the mount is refreshed, a file that the parent has gained shows through it, and would pass for the folder's.
    const isForeign = (path: string) =>
      !this.ledger.backed?.files.has(path) && !entryIn(this.path, path) && entryIn(this.top, path);
    if (paths.some(isForeign)) await this.#mount?.refresh();
    if (!this.isThin || paths.length === 0) return;
    if (!this.#mount) return await this.makeWhole();
    for (const path of paths) {
      const entry = this.ledger.backed?.files.has(path) && !entryIn(this.path, path) && entryIn(this.top, path);
      // Any change makes the overlay copy a file into the folder.
      if (entry) fs.utimesSync(onDisk(this.top, path), entry.atimeMs / 1000, entry.mtimeMs / 1000);
    }
  }

  /** The paths that differ from the ledger. */
  async changes(): Promise<Entries> {
    const { ledger, manifest } = this;
    const gitFolders = new Set(manifest.gitFolders);
    const changes = await ledger.changesIn(this.path, (path) => within(path, gitFolders), manifest.written);
    if (!ledger.backed) return changes;
    const deleted = deletedWithFolders(this, ledger.backed, changes, this.#mount && this.backing);
    this.markWritten(deleted);
    for (const path of deleted) changes.set(path, undefined);
    return changes;
  }

  async leavesOut(paths: string[]): Promise<string[]> {
    const written = new Set(this.manifest.written);
    return paths.filter((path) => !this.ledger.get(path) && !written.has(path));
  }

  /** Adds the paths to the manifest's `written`. */
  markWritten(paths: string[]): void {
    const written = new Set([...this.manifest.written, ...paths]);
    if (written.size === this.manifest.written.length) return;
    this.#amend({ written: [...written] });
  }

  /** Adds the paths to the ledger as they are now, so that they no longer count as changed. */
  addToLedger(paths: string[]): void {
    for (const path of paths) {
      const stamp = stampOf(entryIn(this.path, path));
      if (stamp) this.ledger.entries.set(path, { stamp, original: "", tracked: false });
    }
    this.persist();
  }

  noteSetUp(setUpEdits: SetUpEdit[]): void {
    this.#amend({ setUpEdits });
  }

  /** From now on, the set-up command's edits in these files count as the child's work. */
  forgetSetUp(paths: string[]): void {
    this.noteSetUp(this.setUpEdits.filter(({ path }) => !paths.includes(path)));
  }

  async revertSetUp(paths: string[]): Promise<void> {
    const wanted = pathsOf(this.setUpEdits).filter((path) => paths.includes(path));
    if (wanted.length === 0) return;
    const { treeOnDisk, tree, mixedWithSetUp } = await this.snapshot();
    const changes = (await diff(this.git, treeOnDisk, tree)).filter(({ path }) => wanted.includes(path));
    using transfer = await prepareTransfer(this, changes, { name: "set-up" });
    if (transfer.apply().length === 0) this.forgetSetUp(wanted.filter((path) => !mixedWithSetUp.includes(path)));
  }

  snapshot(known: string[] = []): Promise<FolderState> {
    return findWork(this, known);
  }

  #amend(changes: Partial<Manifest>): void {
    Object.assign(this.manifest, changes);
    if (this.exists) replaceFile(`${this.path}.json`, JSON.stringify(this.manifest));
  }

  get #backedFile(): string {
    return join(this.privateFolder, "backed.json");
  }

  get #ledgerFile(): string {
    return join(this.privateFolder, "ledger.json");
  }
}
