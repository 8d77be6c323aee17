import { constants, copyFileSync, lstatSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";
import { entryAt, entryIn, erase, scratch, within } from "./paths.ts";
import { diff, SUBMODULE } from "./trees.ts";

/** A folder of files under git: the user's own, or a worktree of Covey's. */
export interface Checkout {
  /** Runs at its top, and never reads settings that an agent could have written. */
  git: Git;
  index: string;
  /** Its index may name objects that `git` lacks, and is an agent's to write. */
  borrows?: true;
  /** The name of its HEAD. */
  head: string;
  /** What Covey put there, which is nobody's work. */
  carried: ReadonlySet<string>;
  /** Whether a deny rule hides a file. Unless git tracks it, it counts as ignored, so that `git show` can't read it. */
  hides?(path: string): boolean;
}

export interface Snapshot {
  tree: string;
  ignored: string[];
  untracked: string[];
  /** Untracked repositories, whose files the tree lacks. */
  nested: string[];
  submodules: string[];
  /** The index was unreadable, so HEAD stood in for it. */
  damaged: boolean;
}

/** Git compares an index's own time with its entries' to notice edits made in the same instant. */
export function copyIndex(from: string, to: string): void {
  const entry = lstatSync(from);
  if (!entry.isFile()) throw new Error(`${from} isn't a file`);
  erase(to);
  copyFileSync(from, to, constants.COPYFILE_EXCL);
  const seconds = Math.floor(entry.mtimeMs / 1000);
  utimesSync(to, seconds, seconds);
}

/**
 * Stores a checkout's present files as a tree, without touching its index. Files of the `known` trees count
 * even where they are ignored. It avoids `git add`, which runs git in nested repositories, under their settings.
 */
export async function snapshot(checkout: Checkout, known: string[] = []): Promise<Snapshot> {
  using temporary = scratch();
  const index = join(temporary.folder, "index");
  const git = checkout.git.withIndex(index);
  const readIndex = () => git.list(["ls-files", "-z", "-v", "--stage"]);
  const add = (paths: string[]) => git.feed(["update-index", "--add", "--remove", "--replace"], paths);
  const pathOf = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const isFile = (path: string) => entryIn(git.cwd, path)?.isDirectory() === false;

  let damaged = false;
  let entries: string[];
  try {
    copyIndex(checkout.index, index);
    entries = await readIndex();
  } catch {
    damaged = entryAt(checkout.index) !== undefined;
    erase(index);
    await git.run(["read-tree", checkout.head]);
    entries = await readIndex();
  }

  if (checkout.borrows) {
    // Only what is on disk counts, so whatever was staged is read from there again.
    const staged = await git.list([
      "diff-index",
      "--cached",
      "-z",
      "--name-only",
      "--ignore-submodules",
      checkout.head,
    ]);
    await git.feed(["update-index", "--force-remove"], staged);
    await add(staged.filter(isFile));
    if (staged.length > 0) entries = await readIndex();
  }

  // These two flags hide edits from git. A flagged file that is absent belongs to a sparse checkout.
  const flagged = (tag: RegExp) => entries.filter((entry) => tag.test(entry)).map(pathOf);
  await git.feed(["update-index", "--no-assume-unchanged"], flagged(/^[hs]/));
  await git.feed(["update-index", "--no-skip-worktree"], flagged(/^[Ss]/).filter(isFile));

  const options = ["--porcelain", "-z", "-uall", "--ignored=matching", "--ignore-submodules=all", "--no-renames"];
  const status = await git.list(["status", ...options]);
  const having = (code: RegExp) => status.filter((line) => code.test(line)).map((line) => line.slice(3));
  const isCarried = (path: string) => checkout.carried.size > 0 && within(path, checkout.carried);
  const { hidden = [], others = [] } = Object.groupBy(
    having(/^\?/).filter((path) => !isCarried(path)),
    (path) => (checkout.hides?.(path) ? "hidden" : "others"),
  );
  const untracked = others.filter((path) => !path.endsWith("/"));
  const changed = having(/^.[^ ?!]/).filter((path) => !isCarried(path));
  const gone = changed.filter((path) => !isFile(path));
  await git.feed(["update-index", "--force-remove"], [...gone, ...entries.map(pathOf).filter(isCarried)]);
  await add([...changed.filter(isFile), ...untracked]);

  let tree = await git.run(["write-tree"]);
  const missing = (await Promise.all(known.map((other) => diff(git, other, tree))))
    .flat()
    .filter(({ status, path }) => status === "D" && isFile(path));
  if (missing.length > 0) {
    await add(missing.map(({ path }) => path));
    tree = await git.run(["write-tree"]);
  }
  return {
    tree,
    ignored: [...having(/^!/), ...hidden].map((path) => path.replace(/\/$/, "")),
    untracked,
    nested: others.filter((path) => path.endsWith("/")),
    submodules: entries.filter((entry) => entry.startsWith(SUBMODULE, 2)).map(pathOf),
    damaged,
  };
}
