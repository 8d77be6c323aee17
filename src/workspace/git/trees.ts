import { shellQuoted } from "../shell/process.ts";
import type { Git } from "./git.ts";
import { ObjectCache } from "./object-cache.ts";
import { bytesOf, raw, readable } from "./paths.ts";

export const SUBMODULE = "160000";

/** A file in a tree. */
export interface Blob {
  mode: string;
  id: string;
}

export interface Change {
  path: string;
  /** Absent for a new file. */
  before?: Blob;
  /** Absent for a deleted file. */
  after?: Blob;
}

// A merge would ask for each of these several times, and starting git is most of its cost.
const diffs = new ObjectCache<Change[]>(16);
const trees = new ObjectCache<string>(1000);

export async function diff(git: Git, from: string, to: string): Promise<Change[]> {
  return from === to ? [] : await diffs.get([from, to], () => readDiff(git, from, to));
}

async function readDiff(git: Git, from: string, to: string): Promise<Change[]> {
  const output = await git.run(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]);
  const blob = (mode = "", id = "") => (Number(mode) ? { mode, id } : undefined);
  return [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(
    ([, oldMode, newMode, oldId, newId, path = ""]) => ({
      path,
      before: blob(oldMode, oldId),
      after: blob(newMode, newId),
    }),
  );
}

export function isSubmodule({ before, after }: Change): boolean {
  return (after ?? before)?.mode === SUBMODULE;
}

export function pathsOf(changes: Change[]): string[] {
  return changes.map(({ path }) => path);
}

/** All files of a commit, or those of them that are named. */
export async function filesIn(git: Git, commit: string, paths?: string[]): Promise<Map<string, Blob>> {
  if (paths?.length === 0) return new Map();
  const named = paths && new Set(paths);
  const some = paths && fitsInArguments(paths) ? paths.map(readable) : [];
  const files = await lsTree(git, ["-r", commit, "--", ...some]);
  return new Map(files.filter(([path]) => named?.has(path) ?? true));
}

/** The entries that `git ls-tree` lists, by their paths from the top. */
export async function lsTree(git: Git, args: string[]): Promise<[string, Blob][]> {
  const output = await git.run(["--literal-pathspecs", "ls-tree", "-z", "--full-tree", ...args]);
  const entries = [...output.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)/g)];
  return entries.map(([, mode = "", id = "", path = ""]) => [path, { mode, id }]);
}

/** Arguments are limited in length, and can only be UTF-8. */
export function fitsInArguments(paths: string[]): boolean {
  return paths.length <= 500 && paths.every((path) => raw(readable(path)) === path);
}

/** Puts files into the index that `git` uses, without looking at the disk. */
export async function addToIndex(git: Git, files: [path: string, blob: Blob][]): Promise<void> {
  const input = files.map(([path, { mode, id }]) => `${mode} ${id}\t${path}\0`).join("");
  if (input) await git.run(["update-index", "-z", "--index-info"], { input });
}

/** The files of the index that `git` uses. */
export async function filesInIndex(git: Git): Promise<Map<string, Blob>> {
  const entries = (await git.run(["ls-files", "-z", "--stage"])).matchAll(/(\d+) (\w+) 0\t([^\0]+)/g);
  return new Map(entries.map(([, mode = "", id = "", path = ""]) => [path, { mode, id }]));
}

/** Uses `--missing-ok`, or git would download the files that a partial clone lacks, to verify them. */
export async function writeTree(git: Git): Promise<string> {
  const tree = await git.run(["write-tree", "--missing-ok"]);
  trees.set([tree], tree);
  return tree;
}

export interface Changes {
  /** From the top of the repository. */
  files: string[];
  /** Such as `2 files changed, 3 insertions(+)`. */
  diffstat: string;
}

export async function summarize(git: Git, from: string, to: string): Promise<Changes> {
  const [changes, stat] = await Promise.all([
    diff(git, from, to),
    git.run(["diff-tree", "-r", "-M", "--shortstat", from, to]),
  ]);
  return { files: changes.map(({ path }) => readable(path)), diffstat: stat.trim() };
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return trees.get([commit], () => git.run(["rev-parse", `${commit}^{tree}`]));
}

/** `content` is a tree, or a commit whose tree to take. */
export async function commit(git: Git, content: string, parents: string[], message: string): Promise<string> {
  const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  const tree = await treeOf(git, content);
  const id = await git.run(["commit-tree", "--no-gpg-sign", ...flags, tree], { input: `${message}\n` });
  trees.set([id], tree);
  return id;
}

/** Encodes raw text so that it can be a paragraph of a commit's message. */
export function encodeParagraph(text: string): string {
  return bytesOf(text).toString("base64");
}

/** The paragraphs of a commit's message, each decoded from `encodeParagraph`'s form. */
export async function decodeParagraphs(git: Git, id: string): Promise<string[]> {
  const paragraphs = (await git.run(["cat-file", "commit", id])).split("\n\n").slice(1);
  return paragraphs.filter(Boolean).map((note) => Buffer.from(note, "base64").toString("latin1"));
}

/** Makes no commit where the only parent already has that tree. */
export async function commitIfChanged(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const [first, second] = parents;
  return first && !second && (await treeOf(git, first)) === tree ? first : commit(git, tree, parents, message);
}

/** Makes two commits whose only common ancestor is `base`, because `merge-tree` takes no base before git 2.40. */
export function mergeSides(git: Git, base: string, ours: string, theirs: string): Promise<[string, string]> {
  return Promise.all([commit(git, ours, [base], "Ours"), commit(git, theirs, [base], "Theirs")]);
}

export interface TreeMerge {
  tree: string;
  /** What git says about each path that is in conflict. */
  conflicts: Map<string, string>;
}

/** A merge that touches no file. Conflict markers are labelled with the two names. */
export async function mergeTrees(git: Git, [ours, theirs]: [string, string]): Promise<TreeMerge> {
  // The user's merge drivers would run outside the sandbox, so git's own takes their place.
  const labels = [ours, "base", theirs].map((label) => `-L ${shellQuoted(label)}`).join(" ");
  const drivers = await git.config(String.raw`^merge\..*\.driver$`);
  const settings = [...drivers.keys()].map((key) => `${key}=git merge-file ${labels} %A %O %B || exit 1`);
  const query = ["merge-tree", "--write-tree", "-z", "--name-only", ours, theirs];
  const fields = await git.list(query, { lenient: true, settings });
  const [tree] = fields;
  if (!tree) throw new Error(`git could not merge ${ours} and ${theirs}`);
  trees.set([tree], tree);
  const end = fields.indexOf("");
  const conflicts = new Map(fields.slice(1, Math.max(end, 1)).map((path) => [path, ""]));
  // Each message is a count, that many paths, a type and a text.
  for (let at = end + 1; end > 0 && at < fields.length; at += Number(fields[at]) + 3) {
    const last = at + Number(fields[at]);
    if (!fields[last + 1]?.startsWith("CONFLICT")) continue;
    for (const path of fields.slice(at + 1, last + 1)) {
      if (conflicts.has(path)) conflicts.set(path, `${conflicts.get(path)}${fields[last + 2]}`);
    }
  }
  return { tree, conflicts };
}
