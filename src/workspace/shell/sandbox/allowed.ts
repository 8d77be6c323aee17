/** The folders outside the workspace that `edit` allow rules open for commands. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { statsOf } from "../../files/entries.ts";
import { unescapeGlob } from "../../files/glob.ts";
import { absolute, below, realPath } from "../../files/paths.ts";
import { ripgrep } from "../../files/ripgrep.ts";
import { isProtected, protectedPaths } from "../../policy/protected.ts";
import { parseRule, type Rule } from "../../policy/rules.ts";

/** Where a rule's pattern ends like this, it covers all that a folder holds. */
const EVERYTHING = /\/(\*\*?|\*\*\/\*)?$/;

export interface AllowedFolders {
  writable: string[];
  /** The paths inside `writable` that may not be written or created. */
  protected: string[];
  /** The paths inside `writable` that may not be read. */
  hidden: string[];
  /** The files that have appeared there since, and that a deny rule covers. */
  planted(): Promise<string[]>;
}

interface Limits {
  deny: readonly string[];
  hidden: string[];
  signal: AbortSignal;
}

/** Parse the rules before any command runs, since a command could redirect a link on the way to a folder. */
export function allowedFolders(
  allow: readonly string[],
): (workspace: Workspace, limits: Limits) => Promise<AllowedFolders> {
  const rules = allow.map((text) => parseRule(text, "allow")).filter(({ tool }) => tool === "edit");

  return async ({ root, origin = root, copy }, { deny, hidden, signal }) => {
    const denials = deny.map((text) => parseRule(text, "deny")).filter((rule) => ["edit", "read"].some(rule.names));
    const denialOf = (path: string) => denials.find((rule) => rule.matches(path, origin));
    // An agent in a worktree keeps out of the checkout.
    const closed = [root, origin, copy?.checkout ?? [], ...hidden.map((path) => realPath(path))].flat();
    const isClosed = (path: string) =>
      closed.some((each) => below(each, path)) || isProtected(root, path) || denialOf(path);
    const writable = rules.flatMap((rule) => foldersOpenedBy(rule, origin, isClosed));
    const folders = writable.filter((path) => statsOf(path)?.isDirectory());

    const isOpened = (path: string) => folders.some((folder) => below(folder, path));
    const named = denials.map(({ pattern = "" }) => realPath(literalPart(pattern, origin))).filter(isOpened);
    const isLoose = (path: string) => denialOf(path) && ![...named, ...closed].some((each) => below(each, path));
    const search = (stop?: AbortSignal) => (denials.length > 0 ? filesIn(folders, isLoose, stop) : []);
    const before = new Set([...named, ...(await search(signal))]);
    const isUnreadable = (path: string) => denials.some((rule) => rule.names("read") && rule.matches(path, origin));
    return {
      writable,
      protected: [...folders.flatMap(protectedPaths).filter(isOpened), ...before],
      hidden: [...before].filter(isUnreadable),
      planted: async () => (await search()).filter((path) => !before.has(path)),
    };
  };
}

/** Empty for a rule such as `edit(~/notes/*.md)`, because a mount can't open only some of a folder's files. */
function foldersOpenedBy(rule: Rule, root: string, isClosed: (path: string) => unknown): string[] {
  const { pattern = "" } = rule;
  const path = realPath(literalPart(pattern, root));
  const isWhole =
    rule.matches(join(path, "any", ".file"), root) && !/(?<!\\)[*?[{(]/.test(pattern.replace(EVERYTHING, ""));
  if (!isWhole || path === "/" || isClosed(path)) return [];
  try {
    if (EVERYTHING.test(pattern)) mkdirSync(path, { recursive: true });
  } catch {
    // The user couldn't write there either.
  }
  return statsOf(path) ? [path] : [];
}

export function literalPart(pattern: string, root: string): string {
  return absolute(root, unescapeGlob(pattern.replace(EVERYTHING, "/")));
}

async function filesIn(
  folders: string[],
  isWanted: (path: string) => unknown,
  signal?: AbortSignal,
): Promise<string[]> {
  const found: string[] = [];
  for (const cwd of folders) {
    for await (const file of ripgrep(["--files", "--no-ignore"], { cwd, separator: "\0", signal })) {
      if (isWanted(join(cwd, file))) found.push(join(cwd, file));
    }
  }
  return found;
}
