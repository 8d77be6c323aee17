/** Reads of the file system that never throw: what is missing or forbidden counts as empty. */
import { type Dirent, lstatSync, type PathLike, readdirSync, readFileSync, type Stats, statSync } from "node:fs";

/** Doesn't follow a link. */
export function statsOf(path: PathLike): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function namesIn(folder: PathLike, encoding: BufferEncoding = "utf8"): string[] {
  try {
    return readdirSync(folder, encoding);
  } catch {
    return [];
  }
}

/** The text of a regular file. */
export function readOrEmpty(file: string): string {
  try {
    return statSync(file).isFile() ? readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}
