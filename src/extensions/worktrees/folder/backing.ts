/**
 * Copying a large repository for each child would cost more than the child's work. So one frozen copy backs all of its
 * worktrees: their folders hold only the files that differ, and a mount shows the rest.
 */
import { constants, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { withAncestors } from "../../../workspace/git/paths.ts";
import { Copier } from "./copier.ts";
import { Ledger } from "./ledger.ts";
import { folderOf, type Listing, modeOf } from "./listing.ts";
import type { Source } from "./source.ts";

/** Below this many files and folders, a whole copy is quick. */
const MIN_ENTRIES = 2000;

/** The files that a worktree has from a backing, with the stamps of their originals. Many worktrees share one. */
export class BackedFiles {
  readonly files: Listing;
  /** The files and folders directly in each folder. */
  readonly #inside = new Map<string, string[]>();

  constructor(files: Listing) {
    this.files = files;
    const enter = (path: string): void => {
      const folder = folderOf(path);
      if (folder && !this.#inside.has(folder)) enter(folder);
      const inside = this.#inside.get(folder) ?? [];
      this.#inside.set(folder, inside);
      inside.push(path);
    };
    for (const path of files.keys()) enter(path);
  }

  static read(file: string): BackedFiles {
    return new BackedFiles(new Map(JSON.parse(readFileSync(file, "utf8"))));
  }

  write(file: string): void {
    writeFileSync(file, JSON.stringify([...this.files]));
  }

  inside(folder: string): string[] {
    return this.#inside.get(folder) ?? [];
  }

  /** The files at or below a path. */
  within(path: string): string[] {
    return this.files.has(path) ? [path] : this.inside(path).flatMap((inner) => this.within(inner));
  }
}

export interface Backing {
  path: string;
  /** All that it has. */
  has: BackedFiles;
}

/** How one backing serves the worktrees of one source. */
export interface BackingPlan {
  backing: Backing;
  backed: BackedFiles;
  /** Has `backed` as it is stored. */
  file: string;
  /** What each folder needs a copy of. */
  rest: Listing;
}

export function needsBacking({ listing, parent }: Source): boolean {
  return listing.size >= MIN_ENTRIES && parent.sources.length === 1;
}

/** Uses the `last` backing while that has most of the files. `newPath` gives places that last as long as the process. */
export async function planBacking(
  source: Source,
  last: Backing | undefined,
  newPath: () => Promise<string>,
  signal: AbortSignal,
): Promise<BackingPlan> {
  const wanted = new Map(source.listing.entries().filter(([path, stamp]) => canBack(path, stamp)));
  const sharedWith = ({ has }: Backing) =>
    new Map(wanted.entries().filter(([path, stamp]) => has.files.get(path) === stamp));
  const backing =
    last && sharedWith(last).size >= wanted.size / 2
      ? last
      : await makeBacking(await newPath(), source, wanted, signal);
  const backed = new BackedFiles(sharedWith(backing));
  const file = await newPath();
  backed.write(file);
  const own = [...source.listing.keys()].filter((path) => !backed.files.has(path) && backed.inside(path).length === 0);
  const needed = new Set(own.flatMap(withAncestors));
  return { backing, backed, file, rest: new Map(source.listing.entries().filter(([path]) => needed.has(path))) };
}

async function makeBacking(path: string, { parent }: Source, files: Listing, signal: AbortSignal): Promise<Backing> {
  mkdirSync(path);
  const outdated = new Set(await new Copier(parent.top, path, new Ledger()).copy(files, true, signal));
  return { path, has: new BackedFiles(new Map(files.entries().filter(([each]) => !outdated.has(each)))) };
}

/** Git and the sandbox read their settings from the folder itself, and those are at its top or have a dot in front. */
function canBack(path: string, stamp: string): boolean {
  return (modeOf(stamp) & constants.S_IFMT) === constants.S_IFREG && path.includes("/") && !/(^|\/)\./.test(path);
}
