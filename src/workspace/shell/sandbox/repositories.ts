/**
 * Finds hazards: hooks, settings and pointers that could make the user's own git run a program, in any repository at
 * any depth. Ignored folders count too, since a commit can name a repository there. Paths are raw.
 */
import * as fs from "node:fs";
import { isAbsolute, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { namesIn, statsOf } from "../../files/entries.ts";
import { below } from "../../files/paths.ts";
import { safeConfig } from "../../git/config.ts";
import { bytesOf, readRawFile } from "../../git/paths.ts";

const CONFIGS = ["config", "config.worktree"];
/** The bulk of a git folder. Git finds no repository in these unless a pointer leads there, which is a hazard. */
const STORES = ["objects", "refs", "logs", "lfs"];
/** A folder could change again without a new time stamp, on a coarse file system. */
const COARSEST_CLOCK_MS = 2000;
/** Git LFS adds these to every clone that uses it. Without them a push leaves the large files behind. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (echo|printf) >&2( "([^"$`\\]|\\n)*")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n?$/;

/**
 * A quick scan assumes that packages haven't changed unless `node_modules` itself has. Anything that it misses is later
 * treated as planted, so it is safe before a command.
 */
export type Depth = "quick" | "full";

/** What a folder held when it was last read. It is read again only if it has changed. */
export interface CachedFolder {
  stamp?: { ino: number; ctimeMs: number };
  folders?: Map<string, CachedFolder>;
  /** Has a `.git` or a `HEAD`. */
  isCandidate?: boolean;
  sockets?: string[];
}

export interface Findings {
  /** The hazards, by folder. */
  hazards: Map<string, string[]>;
  /** The Unix sockets that the scan came across. */
  sockets: string[];
}

export async function scanRepositories(
  tops: Map<string, CachedFolder>,
  skipped: Set<string>,
  depth: Depth,
): Promise<Findings> {
  const candidates = new Set<string>();
  const sockets: string[] = [];
  const stack = [...tops].map(([folder, listing]) => ({ folder, listing, isAssumed: false }));
  for (let count = 1, next = stack.pop(); next; count++, next = stack.pop()) {
    let { folder, listing, isAssumed } = next;
    if (!isAssumed) {
      const stats = skipped.has(folder) ? undefined : rawStatsOf(folder);
      if (!stats?.isDirectory()) continue;
      try {
        isAssumed = !refresh(folder, listing, stats) && depth === "quick" && folder.endsWith("/node_modules");
      } catch {
        // It is gone, or another user's.
        continue;
      }
    }
    if (listing.isCandidate) candidates.add(folder);
    if (listing.sockets) sockets.push(...listing.sockets);
    for (const [name, inner] of listing.folders ?? [])
      stack.push({ folder: `${folder}/${name}`, listing: inner, isAssumed });
    // Synchronous calls are the cheapest, but other agents must get a turn.
    if (count % 1000 === 0) await setImmediate();
  }
  const found = [...candidates].map((folder) => [folder, hazardsIn(folder, candidates)] as const);
  return { hazards: new Map(found.filter(([, hazards]) => hazards.length > 0)), sockets };
}

/** Reads the folder again if it has changed, and returns whether it had. */
function refresh(folder: string, listing: CachedFolder, { ino, ctimeMs, mode }: fs.Stats): boolean {
  if (listing.stamp?.ino === ino && listing.stamp.ctimeMs === ctimeMs) return false;
  // Git can pass through a folder that its owner can't list, so nothing may hide in one.
  if ((mode & 0o500) === 0o100) fs.chmodSync(bytesOf(folder), mode | 0o400);
  const entries = fs.readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" });
  const isCandidate = entries.some(({ name }) => /^(\.git|head)$/i.test(name));
  const isStore = (name: string) => isCandidate && STORES.includes(name) && `${folder}/`.includes("/.git/");
  const names = entries.filter((entry) => entry.isDirectory() && !isStore(entry.name)).map(({ name }) => name);
  listing.folders = names.length ? new Map(names.map((name) => [name, listing.folders?.get(name) ?? {}])) : undefined;
  listing.isCandidate = isCandidate;
  const sockets = entries.filter((entry) => entry.isSocket()).map(({ name }) => `${folder}/${name}`);
  listing.sockets = sockets.length ? sockets : undefined;
  listing.stamp = Date.now() - ctimeMs > COARSEST_CLOCK_MS ? { ino, ctimeMs } : undefined;
  return true;
}

/** The hazards in one folder. A pointer is harmless if it leads to a git folder that is scanned too. */
function hazardsIn(folder: string, scanned: Set<string>): string[] {
  const at = (name: string) => join(folder, name);
  const isFile = (name: string) => rawStatsOf(at(name))?.isDirectory() === false;
  const leadsAway = (name: string, prefix = "") => {
    const text = readRawFile(at(name))?.replace(/[\r\n]+$/, "");
    const target = text?.startsWith(prefix) ? destination(folder, text.slice(prefix.length)) : "";
    return !(scanned.has(target) && hasHead(target));
  };
  // A submodule's files are in its superproject, perhaps outside the workspace, or not checked out yet.
  const superproject = /^(.+?)\/\.git\/modules\//.exec(folder)?.[1];
  const mayWorkIn = (path: string) => {
    const place = destination(folder, path);
    const isKnown = scanned.has(place) || Boolean(superproject && below(superproject, place));
    return isKnown && !`${place}/`.includes("/.git/");
  };
  const isUnusual = (name: string) => {
    const text = readRawFile(at(name));
    return text === undefined || safeConfig(text, mayWorkIn) !== text;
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
  return rawStatsOf(file)?.isDirectory() === false && /^(ref:|[\da-f]{40})/i.test(readRawFile(file) ?? "ref:");
}

/** Relative to the git folder. Git's own hooks have no extension. */
function hooksIn(folder: string): string[] {
  if (rawStatsOf(folder)?.isSymbolicLink()) return ["hooks"];
  const isHook = (name: string) => !name.includes(".") && !LFS_HOOK.test(readRawFile(join(folder, name)) ?? "");
  return namesIn(bytesOf(folder), "latin1")
    .filter(isHook)
    .map((name) => `hooks/${name}`);
}

/** Not `resolve`: a `..` applies after the links before it. */
function destination(folder: string, path: string): string {
  try {
    return fs.realpathSync.native(bytesOf(isAbsolute(path) ? path : `${folder}/${path}`), "latin1");
  } catch {
    return "";
  }
}

function rawStatsOf(path: string): fs.Stats | undefined {
  return statsOf(bytesOf(path));
}
