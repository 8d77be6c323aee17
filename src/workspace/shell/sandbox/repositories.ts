/**
 * Finds what could make the user's own git run a program, in any repository at any depth. Ignored folders count too,
 * since a commit can name a repository there. Paths are raw, as git's are.
 */
import * as fs from "node:fs";
import { isAbsolute, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { below } from "../../files/paths.ts";
import { plainConfig } from "../../git/config.ts";
import { bytesOf } from "../../git/paths.ts";

const CONFIGS = ["config", "config.worktree"];
/** The bulk of a git folder. Git finds no repository in these unless a pointer leads there, which is a hazard. */
const STORES = ["objects", "refs", "logs", "lfs"];
/** A folder could change again without a new time stamp, on a coarse file system. */
const SETTLED_MS = 2000;
const LONGEST_CONFIG = 2 ** 20;
/** Git LFS adds these to every clone that uses it. Without them a push leaves the large files behind. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (echo|printf) >&2( "([^"$`\\]|\\n)*")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n?$/;

/**
 * A quick survey takes packages to be as it last saw them, unless `node_modules` itself has changed. What it misses
 * there counts as planted, so it is safe before a command.
 */
export type Depth = "quick" | "full";

/** What a folder held when it was last read. It is read again only if it has changed. */
export interface Listing {
  stamp?: { ino: number; ctimeMs: number };
  folders?: Map<string, Listing>;
  /** Has a `.git` or a `HEAD`. */
  marked?: boolean;
  sockets?: string[];
}

export interface Findings {
  /** Those of each folder that has any. */
  hazards: Map<string, string[]>;
  /** The Unix sockets that the survey passed on its way. */
  sockets: string[];
}

export async function survey(tops: Map<string, Listing>, skipped: Set<string>, depth: Depth): Promise<Findings> {
  const marked = new Set<string>();
  const sockets: string[] = [];
  const stack = [...tops].map(([folder, listing]) => ({ folder, listing, isAssumed: false }));
  for (let count = 1, next = stack.pop(); next; count++, next = stack.pop()) {
    let { folder, listing, isAssumed } = next;
    if (!isAssumed) {
      const stats = skipped.has(folder) ? undefined : entryAt(folder);
      if (!stats?.isDirectory()) continue;
      try {
        isAssumed = !refresh(folder, listing, stats) && depth === "quick" && folder.endsWith("/node_modules");
      } catch {
        // It is gone, or another user's.
        continue;
      }
    }
    if (listing.marked) marked.add(folder);
    if (listing.sockets) sockets.push(...listing.sockets);
    for (const [name, inner] of listing.folders ?? [])
      stack.push({ folder: `${folder}/${name}`, listing: inner, isAssumed });
    // Synchronous calls are the cheapest, but other agents must get a turn.
    if (count % 1000 === 0) await setImmediate();
  }
  const found = [...marked].map((folder) => [folder, hazardsIn(folder, marked)] as const);
  return { hazards: new Map(found.filter(([, hazards]) => hazards.length > 0)), sockets };
}

/** Whether it had to be read. */
function refresh(folder: string, listing: Listing, { ino, ctimeMs, mode }: fs.Stats): boolean {
  if (listing.stamp?.ino === ino && listing.stamp.ctimeMs === ctimeMs) return false;
  // Git can pass through a folder that its owner can't list, so nothing may hide in one.
  if ((mode & 0o500) === 0o100) fs.chmodSync(bytesOf(folder), mode | 0o400);
  const entries = fs.readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" });
  const marked = entries.some(({ name }) => /^(\.git|head)$/i.test(name));
  const isStore = (name: string) => marked && STORES.includes(name) && `${folder}/`.includes("/.git/");
  const names = entries.filter((entry) => entry.isDirectory() && !isStore(entry.name)).map(({ name }) => name);
  listing.folders = names.length ? new Map(names.map((name) => [name, listing.folders?.get(name) ?? {}])) : undefined;
  listing.marked = marked;
  const sockets = entries.filter((entry) => entry.isSocket()).map(({ name }) => `${folder}/${name}`);
  listing.sockets = sockets.length ? sockets : undefined;
  listing.stamp = Date.now() - ctimeMs > SETTLED_MS ? { ino, ctimeMs } : undefined;
  return true;
}

/** A pointer is harmless if it leads to a git folder that is surveyed too. */
function hazardsIn(folder: string, surveyed: Set<string>): string[] {
  const at = (name: string) => join(folder, name);
  const isFile = (name: string) => entryAt(at(name))?.isDirectory() === false;
  const leadsAway = (name: string, prefix = "") => {
    const text = textOf(at(name))?.replace(/[\r\n]+$/, "");
    const target = text?.startsWith(prefix) ? destination(folder, text.slice(prefix.length)) : "";
    return !(surveyed.has(target) && hasHead(target));
  };
  // A submodule's files are in its superproject, perhaps outside the workspace, or not checked out yet.
  const superproject = /^(.+?)\/\.git\/modules\//.exec(folder)?.[1];
  const mayWorkIn = (path: string) => {
    const place = destination(folder, path);
    const isKnown = surveyed.has(place) || Boolean(superproject && below(superproject, place));
    return isKnown && !`${place}/`.includes("/.git/");
  };
  const isUnusual = (name: string) => {
    const text = textOf(at(name));
    return text === undefined || plainConfig(text, mayWorkIn) !== text;
  };
  const names = isFile(".git") && leadsAway(".git", "gitdir: ") ? [".git"] : [];
  if (hasHead(folder)) {
    names.push(...CONFIGS.filter((name) => isFile(name) && isUnusual(name)), ...hooksIn(at("hooks")));
    if (isFile("commondir") && leadsAway("commondir")) names.push("commondir");
  }
  return names.map(at);
}

/** With a HEAD that git would accept, any folder can be a repository, whatever its name. */
function hasHead(folder: string): boolean {
  const file = join(folder, "HEAD");
  return entryAt(file)?.isDirectory() === false && /^(ref:|[\da-f]{40})/i.test(textOf(file) ?? "ref:");
}

/** Relative to the git folder. Git's own hooks have no extension. */
function hooksIn(folder: string): string[] {
  if (entryAt(folder)?.isSymbolicLink()) return ["hooks"];
  try {
    const isHook = (name: string) => !name.includes(".") && !LFS_HOOK.test(textOf(join(folder, name)) ?? "");
    return fs
      .readdirSync(bytesOf(folder), "latin1")
      .filter(isHook)
      .map((name) => `hooks/${name}`);
  } catch {
    return [];
  }
}

/** Not `resolve`: a `..` applies after the links before it. */
function destination(folder: string, path: string): string {
  try {
    return fs.realpathSync.native(bytesOf(isAbsolute(path) ? path : `${folder}/${path}`), "latin1");
  } catch {
    return "";
  }
}

/** Only of a regular file, and not through a link, whose target a file tool could change. */
export function textOf(file: string, longest = LONGEST_CONFIG): string | undefined {
  try {
    const stats = fs.lstatSync(bytesOf(file));
    return stats.isFile() && stats.size <= longest ? fs.readFileSync(bytesOf(file), "latin1") : undefined;
  } catch {
    return undefined;
  }
}

function entryAt(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(bytesOf(path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
