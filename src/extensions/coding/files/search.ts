import { type Stats, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Access } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { ToolContext } from "../../../core/tool.ts";
import { globMatcher } from "../../../workspace/files/glob.ts";
import { inCopy, locate } from "../../../workspace/files/locate.ts";
import { explain } from "../../../workspace/files/open.ts";
import { below, plainSpelling } from "../../../workspace/files/paths.ts";
import { ripgrep } from "../../../workspace/files/ripgrep.ts";

type SearchContext = Pick<ToolContext, "workspace" | "signal" | "authorize">;

export interface Results {
  lines: string[];
  /** There were more than fit. */
  cut: boolean;
}

export interface Query {
  pattern: string;
  path?: string;
  glob?: string;
  ignoreCase?: boolean;
  context?: number;
}

const MAX_FILES = 500;
const MAX_LINES = 200;
const MAX_CHARACTERS = 30_000;

export async function findFiles(glob: string, path: string | undefined, searcher: SearchContext): Promise<Results> {
  const { place, target, show } = scopeOf(path, glob, searcher);
  async function* files() {
    for await (const file of ripgrep(["--files", "--", target], { ...place, separator: "\0" })) {
      yield await show(file);
    }
  }
  return await take(files(), MAX_FILES);
}

export async function grepFiles(query: Query, searcher: SearchContext): Promise<Results> {
  const { place, target, show } = scopeOf(query.path, query.glob, searcher);
  const args = [
    ...["--with-filename", "--line-number", "--crlf", "--engine=auto", "--max-columns=300", "--max-columns-preview"],
    // Bytes that aren't UTF-8 then count as characters, so that `.` matches them. A BOM still selects UTF-16.
    "--encoding=utf-8",
    query.ignoreCase ? "--ignore-case" : "--case-sensitive",
    `--context=${query.context ?? 0}`,
    `--max-count=${MAX_LINES + 1}`,
    // JSON reads a lone \b as a backspace, where a model means the edge of a word.
    ...["--regexp", query.pattern.replaceAll("\b", "\\b"), "--", target],
  ];
  async function* matches() {
    let current: { file: string; shown?: string } | undefined;
    for await (const record of ripgrep(args, { ...place, separator: "\n" })) {
      const [file = "", line] = record.split("\0");
      if (line === undefined) {
        if (record.startsWith(`${target}: binary`)) throw new Refusal(`${query.path} matches, but is a binary file.`);
        continue;
      }
      if (current?.file !== file) current = { file, shown: await show(file) };
      if (current.shown) yield `${current.shown}:${line.replace(/\r$/, "")}`;
    }
  }
  return await take(matches(), MAX_LINES);
}

/**
 * Works out where ripgrep runs. `show` turns a path that it prints into one for the model, or into undefined if the
 * glob or a deny rule excludes the file.
 */
function scopeOf(path: string | undefined, glob: string | undefined, searcher: SearchContext) {
  const { workspace, signal } = searcher;
  const { root, copy } = workspace;
  const location = locate(workspace, path ?? ".");
  const { given } = location;
  let stats: Stats;
  try {
    stats = statSync(location.onDisk);
  } catch (error) {
    throw explain(location, error);
  }
  const isFolder = stats.isDirectory();
  if (!isFolder && !stats.isFile()) throw new Refusal(`${location.shown} is neither a file nor a folder.`);
  const cwd = isFolder ? location.real : dirname(location.real);
  // A search of a whole worktree can skip the mount if that adds only ignored files.
  const needsMount = copy && below(copy.folder, cwd) && (copy.makeWhole || location.real !== root);
  const enter = needsMount ? copy.mount?.enter : undefined;
  // Ripgrep's own --glob would override .gitignore.
  const matches = glob ? globMatcher(plainSpelling(below(root, inCopy(workspace, glob)) ?? glob)) : () => true;
  const negated = glob?.startsWith("!");

  async function show(file: string): Promise<string | undefined> {
    const real = join(cwd, file);
    const shown = below(root, real) ?? real;
    // Models write globs relative to the searched folder, and relative to the workspace.
    const names = [file.slice("./".length), shown].map(plainSpelling);
    if (!(negated ? names.every(matches) : names.some(matches))) return undefined;
    const hit: Access = { kind: "read", path: isFolder ? join(given, file) : given, found: true };
    try {
      await searcher.authorize(hit);
      return shown;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }
  return { place: { cwd, enter, signal }, target: isFolder ? "./" : `./${basename(location.real)}`, show };
}

async function take(source: AsyncIterable<string | undefined>, limit: number): Promise<Results> {
  const lines: string[] = [];
  let characters = 0;
  for await (const line of source) {
    if (line === undefined) continue;
    characters += line.length;
    if (lines.length === limit || characters > MAX_CHARACTERS) return { lines, cut: true };
    lines.push(line);
  }
  return { lines, cut: false };
}
