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

/** The child's empty folders, and their ancestors, that are missing under `top`. */
export async function unmergedFolders({ git, folder }: Site, { refs, state }: Saved, top: string): Promise<string[]> {
  const made = [...(state ? await emptyFolders(folder, state.changes) : []), ...(await foldersOf(git, refs.undone))];
  return missingFolders(top, [...new Set(missingFolders(top, made).flatMap(withAncestors))]);
}

/** Only the deepest folders, each with a trailing slash, as a list of changed files shows them. */
export function innermost(folders: string[]): string[] {
  const outer = new Set(folders.flatMap(ancestors));
  return folders.filter((path) => !outer.has(path)).map((path) => `${path}/`);
}
