/**
 * Copying a large repository for each child would cost more than the child's work. So its worktrees share one frozen
 * copy, the backing. Their own folders hold only the files that differ, and a mount shows the rest.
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
  /** Every file in the backing. */
  has: BackedFiles;
}

/** Which of a source's files come from the backing, and which are copied into each worktree. */
export interface BackingPlan {
  backing: Backing;
  backed: BackedFiles;
  /** The file in which `backed` is stored. */
  file: string;
  /** The files that each worktree needs its own copy of. */
  rest: Listing;
}

export function needsBacking({ listing, parent }: Source): boolean {
  return listing.size >= MIN_ENTRIES && parent.sources.length === 1;
}

/**
 * Reuses the `last` backing if at least half of the files still match it. `newPath` gives paths that last as long as
 * the process.
 */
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

/**
 * Files at the top and dotfiles are always copied, because git and the sandbox read their settings from the folder
 * itself.
 */
function canBack(path: string, stamp: string): boolean {
  return (modeOf(stamp) & constants.S_IFMT) === constants.S_IFREG && path.includes("/") && !/(^|\/)\./.test(path);
}
