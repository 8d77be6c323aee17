import * as fs from "node:fs";
import { join, posix } from "node:path";
import type { Git } from "./git.ts";
import { ancestors, blockerOf, entryAt, entryIn, erase, onDisk, scratch } from "./paths.ts";
import { type Checkout, snapshot } from "./snapshot.ts";
import { type Change, diff, SUBMODULE } from "./trees.ts";

const HALF_WRITTEN = ".covey-writing";

export interface Transfer {
  /** Files that are in neither state, or that stand in the way. */
  clashes: string[];
  /** Changes all files but those that clash. */
  apply(): void;
}

/**
 * Prepares to take a checkout's files from one tree to another. Each file is replaced in one step and those that
 * have arrived are skipped, so the same transfer finishes one that a crash cut short.
 */
export async function prepare(checkout: Checkout, from: string, to: string): Promise<Transfer & Disposable> {
  const top = checkout.git.cwd;
  const changes = (await diff(checkout.git, from, to)).filter(({ mode }) => mode !== SUBMODULE);
  const stamp = (path: string) => entryIn(top, path)?.ctimeMs;
  const stamps = new Map(changes.map(({ path }) => [path, stamp(path)]));
  const { tree } = await snapshot(checkout, [from, to]);
  const differing = async (other: string) => new Set((await diff(checkout.git, tree, other)).map(({ path }) => path));
  const [left, due] = await Promise.all([differing(from), differing(to)]);
  const pending = changes.filter(({ path }) => due.has(path));
  const deleted = new Set(pending.filter(({ status, path }) => status === "D" && !left.has(path)).map((c) => c.path));
  const writes = pending.filter(({ status }) => status !== "D");

  const stage = scratch();
  await render(checkout.git, to, writes, stage.folder).catch((error) => {
    erase(stage.folder);
    throw error;
  });
  // Nothing is awaited from here on, so an edit has next to no time to slip in between the test and the write.
  const clashes = new Set(
    pending
      .map(({ path }) => path)
      .filter((path) => left.has(path) || stamp(path) !== stamps.get(path) || isObstructed(top, path, deleted)),
  );
  return {
    clashes: [...clashes],
    apply() {
      for (const path of deleted) if (!clashes.has(path)) remove(top, path);
      for (const { path } of writes) if (!clashes.has(path)) install(join(stage.folder, "files"), top, path);
    },
    [Symbol.dispose]: stage[Symbol.dispose],
  };
}

/** Writes the new files under `folder`. Where git converts line endings, each keeps those that it has on disk. */
async function render(checkout: Git, to: string, writes: Change[], folder: string): Promise<void> {
  const git = checkout.withIndex(join(folder, "index"));
  // This also rejects a tree with a path such as `.git/config`.
  await git.run(["read-tree", to]);
  const groups = Map.groupBy(writes, ({ path, status }) => {
    const file = status === "M" && entryIn(git.cwd, path)?.isFile() ? fs.readFileSync(onDisk(git.cwd, path)) : "";
    return file.includes("\r\n") ? "crlf" : file.includes("\n") ? "lf" : "new";
  });
  const converts = !/^(|false)$/.test(
    await git.run(["config", "--type=bool-or-str", "core.autocrlf"], { lenient: true }),
  );
  for (const [ending, group] of groups) {
    const settings = ending === "new" ? [] : [`core.eol=${ending}`];
    if (converts && ending !== "new") settings.push(`core.autocrlf=${ending === "crlf" ? "true" : "input"}`);
    const paths = group.map(({ path }) => path);
    await git.feed(["checkout-index", `--prefix=${folder}/files/`], paths, settings);
  }
}

function isObstructed(top: string, path: string, deleted: Set<string>): boolean {
  const blocker = blockerOf(top, path);
  if (blocker) return !deleted.has(blocker);
  const remains = (entry: string): boolean =>
    entryAt(onDisk(top, entry))?.isDirectory()
      ? fs.readdirSync(onDisk(top, entry), "latin1").some((name) => remains(`${entry}/${name}`))
      : !deleted.has(entry);
  return entryAt(onDisk(top, path))?.isDirectory() === true && remains(path);
}

function remove(top: string, path: string): void {
  fs.rmSync(onDisk(top, path), { force: true });
  try {
    for (const folder of ancestors(path).reverse()) fs.rmdirSync(onDisk(top, folder));
  } catch {
    // The first folder that isn't empty ends the climb.
  }
}

function install(stage: string, top: string, path: string): void {
  const [source, target] = [onDisk(stage, path), onDisk(top, path)];
  const temporary = onDisk(top, posix.join(posix.dirname(path), HALF_WRITTEN));
  const [fresh, old] = [fs.lstatSync(source), entryAt(target)];
  fs.mkdirSync(onDisk(top, posix.dirname(path)), { recursive: true });
  fs.rmSync(temporary, { force: true });
  if (fresh.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), temporary);
  else fs.copyFileSync(source, temporary, fs.constants.COPYFILE_EXCL);
  // Git knows only whether a file is executable. A private file stays private.
  if (fresh.isFile() && old?.isFile()) {
    fs.chmodSync(temporary, (old.mode & 0o666) | (fresh.mode & 0o100 ? (old.mode & 0o444) >> 2 : 0));
  }
  if (old?.isDirectory()) erase(target);
  fs.renameSync(temporary, target);
}
