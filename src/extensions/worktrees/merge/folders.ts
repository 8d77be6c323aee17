/** A tree can't hold the empty folders that a merge makes, so the message of its commit lists them. */
import type { Git } from "../../../workspace/git/git.ts";
import { ancestors, withAncestors } from "../../../workspace/git/paths.ts";
import { decodeParagraphs } from "../../../workspace/git/trees.ts";
import { emptyFolders, missingFolders } from "../folder/empty.ts";
import type { Site } from "../site.ts";
import type { Saved } from "./save.ts";

export async function foldersOf(git: Git, merge: string | undefined): Promise<string[]> {
  return merge ? ((await decodeParagraphs(git, merge))[1]?.split("\0") ?? []) : [];
}

/** What has to be made at `top` for it to have the child's empty folders. */
export async function unmergedFolders({ git, folder }: Site, { refs, state }: Saved, top: string): Promise<string[]> {
  const made = [...(state ? await emptyFolders(folder, state.changes) : []), ...(await foldersOf(git, refs.undone))];
  return missingFolders(top, [...new Set(missingFolders(top, made).flatMap(withAncestors))]);
}

/** For a list of changed files. */
export function innermost(folders: string[]): string[] {
  const outer = new Set(folders.flatMap(ancestors));
  return folders.filter((path) => !outer.has(path)).map((path) => `${path}/`);
}
