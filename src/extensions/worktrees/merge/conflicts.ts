import { join } from "node:path";
import { entryIn, erase, onDisk, readable, temporaryFolder } from "../../../workspace/git/paths.ts";
import {
  commit,
  decodeParagraphs,
  diff,
  encodeParagraph,
  fitsInArguments,
  mergeSides,
  mergeTrees,
  pathsOf,
  type TreeMerge,
  writeTree,
} from "../../../workspace/git/trees.ts";
import type { Site } from "../site.ts";
import type { Conflict } from "../worktree.ts";

/**
 * A conflict that can't have markers, as in a binary file, gets a note with markers beside the file. It is then
 * unresolved until the note is gone.
 */
const NOTE = ".covey-conflict";

function labels(site: Site): [string, string] {
  const label = (side: string) => site.ref(side).slice("refs/".length);
  return [label("child"), label("parent")];
}

/**
 * Counts the matching lines in each file that has any. Only `paths` are searched, since a partial clone would download
 * any other file.
 */
async function countMatches(site: Site, tree: string, paths: string[], pattern: string): Promise<Map<string, number>> {
  const some = fitsInArguments(paths) ? paths.map(readable) : [];
  const options = ["--no-color", "--full-name", "-a", "-c", "-z", "-E", "-e", pattern];
  const output = await site.git.run(["--literal-pathspecs", "grep", ...options, tree, "--", ...some], {
    lenient: true,
  });
  return new Map([...output.matchAll(/\w+:([^\0]+)\0(\d+)/g)].map(([, path = "", lines]) => [path, Number(lines)]));
}

function countLabelled(site: Site, tree: string, paths: string[]): Promise<Map<string, number>> {
  return countMatches(site, tree, paths, `(<<<|>>>) (${labels(site).join("|")})`);
}

/** Merges the child's tree and the parent's. With a `conflict`, the tree has its markers and notes. */
export async function combineWork(
  site: Site,
  base: string,
  ours: string,
  theirs: string,
  cause?: Conflict["cause"],
): Promise<{ tree: string; conflict?: string }> {
  const [child, parent] = await mergeSides(site.git, base, ours, theirs);
  const { tree, conflicts } = await mergeTrees(site.git, [child, parent]);
  if (conflicts.size === 0) return { tree };
  await site.update({ child, parent });
  return await recordConflict(site, await mergeTrees(site.git, labels(site)), cause);
}

/** Adds the notes to a merge, and makes the commit that remembers its conflicts. */
async function recordConflict(
  site: Site,
  { tree, conflicts }: TreeMerge,
  cause = "",
): Promise<{ tree: string; conflict: string }> {
  using temporary = temporaryFolder();
  const git = site.git.withIndex(join(temporary.folder, "index"));
  const [child, parent] = labels(site);
  const [marked, theirs] = await Promise.all([
    countLabelled(site, tree, [...conflicts.keys()]),
    git.run(["rev-parse", parent]),
  ]);
  let input = "";
  for (const [path, message] of conflicts) {
    if (marked.has(path)) continue;
    const note = `<<<<<<< ${child}\n${message}The parent's files are in the commit ${theirs}.
Leave ${path} as it should be, then delete this note or make it empty.\n`;
    input += `100644 ${await git.run(["hash-object", "-w", "--stdin"], { input: note })}\t${path}${NOTE}\0`;
  }
  await git.run(["read-tree", tree]);
  await git.run(["update-index", "-z", "--index-info"], { input });
  const noted = await writeTree(git);
  const message = [[...conflicts.keys()].join("\0"), cause].map(encodeParagraph).join("\n\n");
  return { tree: noted, conflict: await commit(git, noted, [child, parent], message) };
}

async function readConflict(site: Site, conflict: string): Promise<Pick<Conflict, "files" | "cause">> {
  const [files = "", cause] = await decodeParagraphs(site.git, conflict);
  return { files: files.split("\0"), ...(cause === "set-up" && { cause }) };
}

/**
 * Deletes the conflict notes, and the files that git moved aside, that the child has emptied. Without a shell it can't
 * delete them.
 */
export async function removeEmptied(site: Site, conflict: string): Promise<void> {
  const { folder } = site.worktree;
  for (const path of (await readConflict(site, conflict)).files) {
    for (const extra of path.includes("~covey_") ? [path + NOTE, path] : [path + NOTE]) {
      const entry = entryIn(folder, extra);
      if (entry?.isFile() && entry.size <= "\r\n".length) erase(onDisk(folder, extra));
    }
  }
}

/**
 * Returns what is still unresolved in the commit `saved`. Lines that looked like markers before the conflict don't
 * count.
 */
export async function unresolved(site: Site, conflict: string, saved: string): Promise<Conflict | undefined> {
  const [{ files: conflicting, cause }, since] = await Promise.all([
    readConflict(site, conflict),
    diff(site.git, conflict, saved),
  ]);
  // The child may have moved markers to another file.
  const suspects = [...conflicting, ...conflicting.map((path) => path + NOTE), ...pathsOf(since)];
  const markers = (tree: string) => countMatches(site, tree, suspects, "^(<{7}|={7}|>{7})([[:space:]]|$)");
  const [now, before, labelledBefore] = await Promise.all([
    markers(saved),
    markers(conflict),
    countLabelled(site, conflict, suspects),
  ]);
  // Git wrote three markers for every two that have a label.
  const lookalikes = (path: string) => Math.max(0, (before.get(path) ?? 0) - 1.5 * (labelledBefore.get(path) ?? 0));
  const stray = conflicting.filter((path) => (now.get(path) ?? 0) > lookalikes(path));
  const paths = [...new Set([...(await countLabelled(site, saved, suspects)).keys(), ...stray])].sort().map(readable);
  if (paths.length === 0) return undefined;
  const notes = paths.filter((path) => path.endsWith(NOTE));
  const marked = paths.filter((path) => !path.endsWith(NOTE));
  const wanted = cause ? "your own changes and none of the set-up command's" : "what both sides meant";
  const advice = [
    marked.length > 0 &&
      `Edit ${marked.join(", ")} to keep ${wanted}, and remove every conflict marker. They are committed, so git shows no conflict.`,
    notes.length > 0 && `Read ${notes.join(", ")}, settle what each note describes, then delete it or make it empty.`,
  ];
  const files = [...new Set([...marked, ...notes.map((note) => note.slice(0, -NOTE.length))])];
  return { outcome: "conflict", files, advice: advice.filter(Boolean).join(" "), ...(cause && { cause }) };
}
