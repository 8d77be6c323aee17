/**
 * Installed packages and builds contain their checkout's absolute path. Where no mount can put a worktree at that path,
 * the copies are rewritten to name the worktree instead.
 */
import { closeSync, existsSync, openSync, readFileSync, readSync, statSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { below } from "../../../workspace/files/paths.ts";
import { bytesOf, raw } from "../../../workspace/git/paths.ts";
import { pathReplacer } from "../../../workspace/shell/copy.ts";
import { folderOf } from "./listing.ts";

const LONGEST_TEXT = 2 ** 28;

/** The start of a relative path, up to its first name. */
const UPWARD = /(?<![\w./-])(\.\.\/)+\.?\w[\w.-]*/g;

export class Relocation {
  readonly #checkout: string;
  readonly #folder: string;
  readonly #names: string[];
  readonly #replace: (text: string) => string;

  /** `sources` are the checkouts whose paths are replaced. The last is the user's. */
  constructor(sources: string[], folder: string) {
    this.#names = sources.map(raw);
    this.#checkout = this.#names.at(-1) ?? "";
    this.#folder = raw(folder);
    this.#replace = pathReplacer(this.#names, this.#folder);
  }

  /**
   * The new target of a link. One into the checkout now leads into the worktree, and any other leads where it did.
   * Paths are raw.
   */
  link(path: string, target: string): string {
    if (posix.isAbsolute(target)) return this.#replace(target);
    const place = posix.join(this.#checkout, folderOf(path), target);
    const leaves = posix.join(folderOf(path), target).startsWith("..");
    if (!leaves) return target;
    return below(this.#checkout, place) ? this.#replace(place) : place;
  }

  /**
   * The rewritten content, or undefined if it needs no change. Binary files are left alone, since a path of another
   * length would break them.
   */
  content(path: string, bytes: Buffer): Buffer | undefined {
    const wayOut = "../".repeat(path.split("/").length);
    if (![...this.#names, wayOut].some((each) => bytes.includes(each, 0, "latin1")) || bytes.includes(0))
      return undefined;
    const text = bytes.toString("latin1");
    const moved = this.#replace(text).replace(UPWARD, (way) =>
      way.startsWith(wayOut) ? this.#reroute(path, way) : way,
    );
    return moved === text ? undefined : bytesOf(moved);
  }

  /** Rewrites a relative path that leaves the checkout, as to a package cache, so that it leads where it did. */
  #reroute(path: string, way: string): string {
    const targets = this.#names.map((top) => posix.join(top, folderOf(path), way));
    const target = targets.find((each) => existsSync(bytesOf(each)));
    return target ? posix.relative(posix.join(this.#folder, folderOf(path)), this.#replace(target)) : way;
  }

  /** Rewrites a large file in place. Returns whether it was changed. */
  file(path: string, file: Buffer): boolean {
    const [handle, start] = [openSync(file, "r"), Buffer.alloc(8192)];
    readSync(handle, start);
    closeSync(handle);
    const moved =
      start.includes(0) || statSync(file).size > LONGEST_TEXT ? undefined : this.content(path, readFileSync(file));
    if (moved) writeFileSync(file, moved);
    return moved !== undefined;
  }
}

/**
 * The folders to put first on Python's import path: each project, and its subfolders that hold packages. They override
 * a virtual environment outside the checkout, which names the checkout and can't be rewritten. Paths are raw.
 */
export function pythonRoots(paths: Iterable<string>): string[] {
  const all = new Set(paths);
  const projects = new Set(
    [...all].filter((path) => /(^|\/)(pyproject\.toml|setup\.(py|cfg))$/.test(path)).map(folderOf),
  );
  const isPackage = (folder: string) => all.has(`${folder}/__init__.py`);
  const holders = [...all].filter(isPackage).map(folderOf);
  const sources = [...projects].map((project) => posix.join(project, "src")).filter((folder) => all.has(folder));
  const inner = [...sources, ...holders].filter((folder) => projects.has(folderOf(folder)) && !isPackage(folder));
  return [...new Set([...inner, ...projects])].filter((folder) => !/(^|\/)(tests?|examples?|docs?)(\/|$)/.test(folder));
}
