/** What git would store for files on disk. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../../../workspace/git/git.ts";
import { entryIn, isFile, onDisk, temporaryFolder } from "../../../workspace/git/paths.ts";
import { addToIndex, type Blob, filesInIndex } from "../../../workspace/git/trees.ts";

export const EXECUTABLE = "100755";
const LONGEST_READ = 2 ** 24;
const SHA1_LENGTH = 40;

/** The version, if any, whose bytes a regular file has exactly. Hashing here saves starting git for most files. */
export function versionAt(top: string, path: string, versions: Blob[]): Blob | undefined {
  const entry = entryIn(top, path);
  const regular = versions.filter(({ mode }) => mode.startsWith("100"));
  if (!entry?.isFile() || entry.size > LONGEST_READ || !regular[0]) return undefined;
  const bytes = readFileSync(onDisk(top, path));
  const algorithm = regular[0].id.length === SHA1_LENGTH ? "sha1" : "sha256";
  const id = hash(algorithm, Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
  return regular.some((version) => version.id === id)
    ? { id, mode: entry.mode & 0o100 ? EXECUTABLE : "100644" }
    : undefined;
}

/**
 * The blob that git would store for each file that exists. The first version in each list decides how git converts the
 * file.
 */
export async function blobsIn(
  { git: own, top }: { git: Git; top: string },
  files: Map<string, Blob[]>,
): Promise<Map<string, Blob>> {
  const found = new Map<string, Blob>();
  const others: [string, Blob][] = [];
  for (const [path, versions] of files) {
    const blob = versionAt(top, path, versions);
    if (blob) found.set(path, blob);
    else if (versions[0] && isFile(entryIn(top, path))) others.push([path, versions[0]]);
  }
  if (others.length === 0) return found;
  using temporary = temporaryFolder();
  const git = own.withIndex(join(temporary.folder, "index"));
  await addToIndex(git, others);
  await git.runOnPaths(
    ["update-index", "--info-only", "--remove"],
    others.map(([path]) => path),
  );
  return new Map([...found, ...(await filesInIndex(git))]);
}
