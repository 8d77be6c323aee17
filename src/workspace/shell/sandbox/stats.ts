import { lstatSync, type PathLike, type Stats } from "node:fs";

/** Of a link itself. Undefined if there is nothing, or nothing that the user may look at. */
export function statsOf(path: PathLike): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
