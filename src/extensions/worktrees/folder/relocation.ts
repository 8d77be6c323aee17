/**
 * Installed packages and builds name their checkout by its absolute path. Where no mount can put a worktree at that
 * path, its copies of them are made to name the worktree instead.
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

  /** A link into the checkout leads into the worktree, and one that leaves the checkout leads where it did. Raw. */
  link(path: string, target: string): string {
    if (posix.isAbsolute(target)) return this.#replace(target);
    const place = posix.join(this.#checkout, folderOf(path), target);
    const leaves = posix.join(folderOf(path), target).startsWith("..");
    if (!leaves) return target;
    return below(this.#checkout, place) ? this.#replace(place) : place;
  }

  /** Undefined if it stays as it is. A binary file would break if a path in it changed its length. */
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

  /** A relative path that leaves the checkout, as to a package cache, is to lead where it did. */
  #reroute(path: string, way: string): string {
    const targets = this.#names.map((top) => posix.join(top, folderOf(path), way));
    const target = targets.find((each) => existsSync(bytesOf(each)));
    return target ? posix.relative(posix.join(this.#folder, folderOf(path)), this.#replace(target)) : way;
  }

  /** For a large copy. Returns whether it was changed. */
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
 * A Python environment outside the checkout names it too, and can't be changed. These folders go before it on the
 * import path: each project's own, and those directly in it that hold its packages. Raw.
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
