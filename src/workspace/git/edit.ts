/**
 * Changes files in a git tree by rewriting only the folders around them. Going through an index would read the whole
 * tree.
 */
import type { Git } from "./git.ts";
import { ancestors, readable } from "./paths.ts";
import { type Blob, fitsInArguments, lsTree, SUBMODULE } from "./trees.ts";

const TREE = "040000";
const TYPES: Record<string, string> = { [TREE]: "tree", [SUBMODULE]: "commit" };

/** Entries by name. */
type Folder = Map<string, Blob>;

/** Returns the id of the edited tree. A path that maps to undefined is deleted. */
export async function editTree(git: Git, tree: string, edits: Map<string, Blob | undefined>): Promise<string> {
  const root: Folder = new Map();
  const folders = new Map([...edits.keys()].flatMap(ancestors).map((path): [string, Folder] => [path, new Map()]));
  const placeOf = (path: string) => {
    const cut = path.lastIndexOf("/");
    return [cut < 0 ? root : folders.get(path.slice(0, cut)), path.slice(cut + 1)] as const;
  };
  const put = (path: string, entry: Blob | undefined, isTree: boolean) => {
    const [folder, name] = placeOf(path);
    // A file may have taken a folder's place, or the other way round.
    if (entry) folder?.set(name, entry);
    else if ((folder?.get(name)?.mode === TREE) === isTree) folder?.delete(name);
  };

  for (const [path, entry] of await entriesIn(git, tree, [...folders.keys()])) put(path, entry, entry.mode === TREE);
  for (const [path, blob] of edits) put(path, blob, false);
  const levels = Map.groupBy(folders, ([path]) => ancestors(path).length);
  for (let depth = levels.size - 1; depth >= 0; depth--) {
    const level = (levels.get(depth) ?? []).filter(([path]) => !edits.get(path));
    const ids = await makeTrees(
      git,
      level.map(([, folder]) => folder),
    );
    for (const [index, [path, { size }]] of level.entries()) {
      put(path, size > 0 ? { mode: TREE, id: ids[index] ?? "" } : undefined, true);
    }
  }
  const [id = ""] = await makeTrees(git, [root]);
  return id;
}

/** The entries of the root and of the `folders`, and possibly more. */
async function entriesIn(git: Git, tree: string, folders: string[]): Promise<[string, Blob][]> {
  const some = ["./", ...folders.map((path) => `${readable(path)}/`)];
  const query = fitsInArguments(folders) ? [tree, "--", ...some] : ["-r", tree];
  return await lsTree(git, ["-t", ...query]);
}

/** Uses `--missing`, or git would download the files that a partial clone lacks, to verify them. */
async function makeTrees(git: Git, folders: Folder[]): Promise<string[]> {
  const line = ([name, { mode, id }]: [string, Blob]) => `${mode} ${TYPES[mode] ?? "blob"} ${id}\t${name}\0`;
  const input = folders.map((folder) => `${[...folder].map(line).join("")}\0`).join("");
  return (await git.run(["mktree", "-z", "--missing", "--batch"], { input })).split("\n");
}
