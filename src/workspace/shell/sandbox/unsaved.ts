import { dirname, join } from "node:path";
import { entriesOf, statsOf } from "../../files/entries.ts";
import { below } from "../../files/paths.ts";

/** A folder that takes the writes to `path`. */
export interface Upper {
  path: string;
  folder: string;
  /** True for entries that no command wrote. */
  skips?(name: string): boolean;
}

/**
 * Returns a function that lists new writes: a file whenever it has changed, and a folder only once. It looks no deeper
 * than two levels below a landmark, such as the home folder, so that a large cache doesn't slow it down.
 */
export function trackUnsaved(): (uppers: Upper[], landmarks: string[]) => string[] {
  const reported = new Map<string, number>();

  function newWrites({ path: parent, folder, skips }: Upper, landmarks: string[]): string[] {
    return entriesOf(folder).flatMap((entry) => {
      if (skips?.(entry.name)) return [];
      const [path, copy] = [join(parent, entry.name), join(folder, entry.name)];
      const isNear = landmarks.some((landmark) => landmark === dirname(path) || below(path, landmark));
      if (entry.isDirectory() && isNear && statsOf(path)) return newWrites({ path, folder: copy }, landmarks);
      const stamp = entry.isDirectory() ? 0 : (statsOf(copy)?.ctimeMs ?? 0);
      if (reported.get(path) === stamp) return [];
      reported.set(path, stamp);
      return [path];
    });
  }

  return (uppers, landmarks) => uppers.flatMap((upper) => newWrites(upper, landmarks));
}
