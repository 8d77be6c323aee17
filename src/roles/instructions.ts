import { realpathSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import { isWithin, projectFolders, readText } from "./files.ts";

export const MAX_INSTRUCTION_BYTES = 32 * 1024;

/** Each folder's `AGENTS.md`, or else its `CLAUDE.md`, from the git root down to `cwd`. Empty where there is none. */
export function loadInstructions(cwd: string, warnings: string[]): string {
  const folders = projectFolders(cwd).reverse();
  const [root = cwd] = folders;
  const attempt = (path: string) => {
    try {
      const bytes = Buffer.from(readInside(root, path).trim());
      return bytes.length > 0 ? { path, bytes, share: 0 } : undefined;
    } catch (error) {
      return void warnings.push(`${path}: Skipped. ${messageOf(error)}`);
    }
  };
  const files = folders.flatMap((each) => attempt(join(each, "AGENTS.md")) ?? attempt(join(each, "CLAUDE.md")) ?? []);

  // The smallest take their share first, so that one long file can't crowd out the others.
  let left = MAX_INSTRUCTION_BYTES;
  for (const [index, file] of files.toSorted((a, b) => a.bytes.length - b.bytes.length).entries()) {
    file.share = Math.min(file.bytes.length, Math.floor(left / (files.length - index)));
    left -= file.share;
  }
  return files
    .map(({ path, bytes, share }) => {
      // As a stream, so that a character cut in half is left out.
      const text = new TextDecoder().decode(bytes.subarray(0, share), { stream: true });
      const cut = share < bytes.length ? "\n[Cut here. Read the file for the rest.]" : "";
      return `Instructions from ${relative(cwd, path)}:\n${text}${cut}`;
    })
    .join("\n\n");
}

function readInside(root: string, path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })) return "";
  const real = realpathSync.native(path);
  if (!isWithin(realpathSync.native(root), real) || basename(real).startsWith(".env")) {
    throw new Refusal("It is a link that leads out of the project, or to an .env file.");
  }
  return readText(path);
}
