/** A set-up command's edits to tracked files stay on disk, but are left out of the trees that hold the child's work. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { editTree } from "../../../workspace/git/edit.ts";
import { bytesOf } from "../../../workspace/git/paths.ts";
import { type Change, commit, filesIn, mergeSides, mergeTrees, pathsOf } from "../../../workspace/git/trees.ts";
import type { Folder } from "./folder.ts";

/** `before` is the commit's version of a file, and `after` is the one that the set-up command left. */
export type SetUpEdit = Required<Change>;

/** Holds copies of the set-up command's versions. No commit has them, so git may prune them. */
const copiesOf = (folder: Folder) => join(folder.privateFolder, "set-up");

export async function noteSetUp(folder: Folder, changes: Change[]): Promise<void> {
  const edits = changes.flatMap(({ path, before, after }) => (before && after ? { path, before, after } : []));
  mkdirSync(copiesOf(folder), { recursive: true });
  for (const { after } of edits) {
    const content = await folder.git.run(["cat-file", "blob", after.id], { isExact: true });
    writeFileSync(join(copiesOf(folder), after.id), bytesOf(content));
  }
  folder.noteSetUp(edits);
  folder.markWritten(pathsOf(edits));
}

/** The base and the other side of a three-way merge that takes `edits` out of `tree`. */
export async function setUpReversal(folder: Folder, tree: string, edits: SetUpEdit[]): Promise<[string, string]> {
  const { git } = folder;
  const input = edits.map(({ after }) => `${after.id}\n`).join("");
  await git.at(copiesOf(folder)).run(["hash-object", "-w", "--no-filters", "--stdin-paths"], { input });
  const having = (side: "before" | "after") =>
    editTree(git, tree, new Map(edits.map((edit) => [edit.path, edit[side]])));
  const [left, found] = await Promise.all([having("after"), having("before")]);
  return [await commit(git, left, [], "Record the files as set-up left them"), found];
}

/**
 * Takes the set-up command's edits out of a tree. Files where they overlap with the child's stay as they are, and are
 * listed.
 */
export async function withoutSetUp(folder: Folder, tree: string): Promise<{ tree: string; mixedWithSetUp: string[] }> {
  const { git, setUpEdits } = folder;
  const present = await filesIn(git, tree, pathsOf(setUpEdits));
  const edits = setUpEdits.filter(({ path }) => present.has(path));
  if (edits.length === 0) return { tree, mixedWithSetUp: [] };
  const [left, found] = await setUpReversal(folder, tree, edits);
  const { tree: merged, conflicts } = await mergeTrees(git, await mergeSides(git, left, tree, found));
  const mixedWithSetUp = pathsOf(edits).filter((path) => conflicts.has(path));
  const parted = pathsOf(edits).filter((path) => !conflicts.has(path));
  return { tree: await editTree(git, tree, await filesIn(git, merged, parted)), mixedWithSetUp };
}
