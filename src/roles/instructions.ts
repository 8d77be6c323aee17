import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { projectFolders, staysInside } from "./files.ts";

export const MAX_INSTRUCTION_BYTES = 32 * 1024;

/** Each folder's `AGENTS.md`, or else its `CLAUDE.md`, from the git root down to `cwd`. Empty where there is none. */
export function loadInstructions(cwd: string): string {
  const folders = projectFolders(cwd).reverse();
  const [root = cwd] = folders;
  const files = folders.flatMap(
    (folder) => candidate(root, folder, "AGENTS.md") ?? candidate(root, folder, "CLAUDE.md") ?? [],
  );

  // The smallest take their share first, so that one long file can't crowd out the others.
  let left = MAX_INSTRUCTION_BYTES;
  for (const [index, file] of files.toSorted((a, b) => a.size - b.size).entries()) {
    file.share = Math.min(file.size, Math.floor(left / (files.length - index)));
    left -= file.share;
  }
  return files
    .map(({ path, size, share }) => {
      const cut = share < size ? "\n[Cut here. Read the file for the rest.]" : "";
      return `Instructions from ${relative(cwd, path)}:\n${readStart(path, share).trim()}${cut}`;
    })
    .join("\n\n");
}

function candidate(root: string, folder: string, name: string) {
  const path = join(folder, name);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size === 0 || !staysInside(root, path)) return undefined;
    // A link to `.env` stays inside too.
    if (basename(realpathSync.native(path)).startsWith(".env")) return undefined;
    return { path, size: stats.size, share: 0 };
  } catch {
    return undefined; // A loop of links.
  }
}

function readStart(path: string, bytes: number): string {
  const buffer = Buffer.alloc(bytes);
  const descriptor = openSync(path, "r");
  using _open = { [Symbol.dispose]: () => closeSync(descriptor) };
  const start = buffer.subarray(0, readSync(descriptor, buffer));
  // As a stream, so that a character cut in half is left out.
  return new TextDecoder().decode(start, { stream: true }).replace(/\r\n?/g, "\n");
}
