import { hash } from "node:crypto";
import { lstatSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";
import { ObjectCache } from "./object-cache.ts";
import { entryIn, erase, isFile, replaceFile, temporaryFolder } from "./paths.ts";
import { diff, pathsOf, SUBMODULE, writeTree } from "./trees.ts";

/** A folder of files under git whose index no agent writes. */
export interface IndexedFolder {
  /** Runs at its top. */
  git: Git;
  index: string;
  /** Whether an untracked path must stay out of git, such as one that a deny rule hides. */
  withholds?(path: string): boolean;
}

export interface Snapshot {
  tree: string;
  ignored: string[];
  /** Submodules and untracked repositories, whose files the tree lacks. */
  repositories: string[];
  /** Untracked paths that were kept out of the tree. */
  withheld: string[];
  /** Files that have lines on disk which a set-up command wrote, and which the tree lacks. */
  setUp?: string[];
}

/** The content of an index file. Git compares the file's own time with its entries' to notice edits made in that instant. */
export interface Index {
  bytes: Buffer;
  seconds: number;
}

/** The entries of an index that are flagged assume-unchanged or skip-worktree, or are submodules. */
interface IndexFlags {
  assumed: string[];
  skipped: string[];
  submodules: string[];
}

/** Keyed by the index's hash. The lists are long in a sparse checkout, so only two are kept. */
const FLAGS = new ObjectCache<IndexFlags>(2);

export function readIndex(file: string): Index {
  const entry = lstatSync(file);
  if (!entry.isFile()) throw new Error(`${file} isn't a file`);
  return { bytes: readFileSync(file), seconds: Math.floor(entry.mtimeMs / 1000) };
}

export function writeIndex(file: string, { bytes, seconds }: Index): void {
  replaceFile(file, bytes);
  utimesSync(file, seconds, seconds);
}

/**
 * Stores a folder's present files as a tree, without touching its index. Files of the `known` trees count even where
 * they are ignored. It avoids `git add`, which runs git in nested repositories, under their settings.
 */
export async function snapshot(folder: IndexedFolder, known: string[] = []): Promise<Snapshot> {
  using temporary = temporaryFolder();
  const index = join(temporary.folder, "index");
  const git = folder.git.withIndex(index);
  const add = (paths: string[]) => git.runOnPaths(["update-index", "--add", "--remove", "--replace"], paths);
  const isThere = (path: string) => isFile(entryIn(git.cwd, path));

  let flags: IndexFlags;
  try {
    const copy = readIndex(folder.index);
    writeIndex(index, copy);
    flags = await FLAGS.get([hash("sha1", copy.bytes)], () => flagsIn(git));
  } catch {
    erase(index);
    await git.run(["read-tree", "HEAD"]);
    flags = await flagsIn(git);
  }

  // These two flags hide edits from git. A flagged file that is absent belongs to a sparse checkout.
  await git.runOnPaths(["update-index", "--no-assume-unchanged"], flags.assumed);
  await git.runOnPaths(["update-index", "--no-skip-worktree"], flags.skipped.filter(isThere));

  const options = ["--porcelain", "-z", "-uall", "--ignored=matching", "--ignore-submodules=all", "--no-renames"];
  const status = await git.list(["status", ...options]);
  const having = (code: RegExp) => status.filter((line) => code.test(line)).map((line) => line.slice(3));
  const group = (paths: string[]) =>
    Object.groupBy(paths, (path) => (folder.withholds?.(unslashed(path)) ? "withheld" : "kept"));
  const [untracked, ignored] = [group(having(/^\?/)), group(having(/^!/))];
  const { nested = [], added = [] } = Object.groupBy(untracked.kept ?? [], (path) =>
    path.endsWith("/") ? "nested" : "added",
  );
  const { present = [], gone = [] } = Object.groupBy(having(/^.[^ ?!]/), (path) =>
    isThere(path) ? "present" : "gone",
  );
  await git.runOnPaths(["update-index", "--force-remove"], gone);
  await add([...present, ...added]);

  let tree = await writeTree(git);
  const missing = (await Promise.all(known.map((other) => diff(git, other, tree))))
    .flat()
    .filter(({ after, path }) => !after && isThere(path));
  if (missing.length > 0) {
    await add(pathsOf(missing));
    tree = await writeTree(git);
  }
  return {
    tree,
    ignored: (ignored.kept ?? []).map(unslashed),
    repositories: [...flags.submodules, ...nested.map(unslashed)],
    withheld: [...(untracked.withheld ?? []), ...(ignored.withheld ?? [])].map(unslashed),
  };
}

async function flagsIn(git: Git): Promise<IndexFlags> {
  const entries = await git.list(["ls-files", "-z", "-v", "--stage"]);
  const having = (start: RegExp) =>
    entries.filter((entry) => start.test(entry)).map((entry) => entry.slice(entry.indexOf("\t") + 1));
  return { assumed: having(/^[hs]/), skipped: having(/^[Ss]/), submodules: having(new RegExp(`^. ${SUBMODULE}`)) };
}

function unslashed(path: string): string {
  return path.replace(/\/$/, "");
}
