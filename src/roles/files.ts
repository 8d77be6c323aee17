// Finds and reads the files that users write.
// Synchronous throughout: at start-up, a few dozen small calls cost less than their trips through the thread pool.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { decode, encodingOf, isDecodable } from "../core/encoding.ts";
import { type Diagnostic, messageOf, Refusal } from "../core/errors.ts";

const MAX_DEPTH = 8;
const MAX_ENTRIES = 20_000;

/** Where a search starts. `userHome` is the user's own folder, not Covey's data folder. */
export interface Bases {
  cwd: string;
  userHome: string;
}

/** From `cwd` up to the git root. Outside a repository, `cwd` alone. */
export function projectFolders(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = resolve(cwd); folder !== folders.at(-1); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, ".git"))) return folders;
  }
  return folders.slice(0, 1);
}

/** Whether a real path is among the project's own files. */
export function isWithin(root: string, path: string): boolean {
  const [first] = relative(root, path).split(sep);
  return first !== ".." && first !== ".git";
}

/**
 * Reads UTF-8, or UTF-16 with a BOM, and turns every line end into `\n`. Any other encoding is refused, since a garbled
 * rule would deny nothing. A refusal's message starts with "It", so the caller must name the file.
 */
export function readText(file: string, mebibytes = 1): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Refusal("It is not a regular file.");
  if (stats.size > mebibytes * 2 ** 20) throw new Refusal(`It is larger than ${mebibytes} MiB.`);
  const bytes = readFileSync(file);
  const text = decode(bytes).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) {
    throw faultAt(text, "\0", "has a NUL, as UTF-32 does, or UTF-16 with no byte-order mark");
  }
  if (isDecodable(bytes)) return text;
  const isUtf16 = encodingOf(bytes) !== "utf-8";
  throw faultAt(
    text,
    "\uFFFD",
    isUtf16 ? "is damaged UTF-16" : "is in Windows-1252 or another encoding that isn't UTF-8",
  );
}

function faultAt(text: string, character: string, fault: string): Refusal {
  const line = text.slice(0, text.indexOf(character)).split("\n").length;
  return Object.assign(new Refusal(`Its line ${line} ${fault}. Save it as UTF-8.`), { line });
}

/** Common mistakes in JSON that the parser's own messages don't explain. */
const JSON_MISTAKES = [
  [/^[ \t]*\/[/*]/m, "JSON has no comments."],
  [/,\s*[}\]]/, "JSON has no comma after the last item."],
  [/(^|[{[,:])[ \t]*[“”‘’]/m, "JSON takes only straight double quotes."],
  [/(^|[{[,:])[ \t]*\u00a0/m, "JSON takes no no-break spaces between its values."],
] as const;

/** A blank text is an empty object. A refusal has the fault's `line`, where the parser names one. */
export function parseJson(text: string): unknown {
  try {
    return text.trim() ? JSON.parse(text) : {};
  } catch (error) {
    // The parser may quote the text around the fault, which may be a token.
    const cause = messageOf(error).replace(/, (\.\.\.)?".*is not valid JSON$/s, " in JSON");
    const [, hint] = JSON_MISTAKES.find(([mistake]) => mistake.test(text)) ?? [];
    throw Object.assign(new Refusal(hint ? `${cause}. ${hint}` : cause), {
      line: Number(/\(line (\d+)/.exec(cause)?.[1] ?? 1),
    });
  }
}

export interface Search {
  /** Looked for in each project folder and then in the home folder, in order of precedence. */
  folders: string[];
  /** Looked for in the home folder alone, last. */
  homeFolders: string[];
  /** Picks from a folder's entries the files to load, and says whether its subfolders may hold more. */
  pick(names: string[]): { files: string[]; descend: boolean };
}

/** Files in order of precedence, each once however many links lead to it. */
export function findFiles({ cwd, userHome }: Bases, search: Search, diagnostics: Diagnostic[]): string[] {
  const found: string[] = [];
  const seen = new Set<string>();

  function visit(path: string, root: string | undefined, depth: number, picked: boolean): void {
    try {
      if (!picked && !statSync(path).isDirectory()) return;
      const real = realpathSync.native(path);
      if (seen.has(real)) return;
      if (root && !isWithin(root, real)) throw new Refusal("It is a link that leads out of the project.");
      seen.add(real);
      if (picked) return void found.push(path);
      if (depth > MAX_DEPTH) throw new Refusal(`It is more than ${MAX_DEPTH} folders deep.`);
      const names = readdirSync(path).filter((name) => !name.startsWith(".") && name !== "node_modules");
      if (seen.size + names.length > MAX_ENTRIES) throw new Refusal(`There are more than ${MAX_ENTRIES} files.`);
      const { files, descend } = search.pick(names.sort());
      for (const name of files) visit(join(path, name), root, depth, true);
      if (!descend) return;
      for (const name of new Set(names).difference(new Set(files))) visit(join(path, name), root, depth + 1, false);
    } catch (error) {
      diagnostics.push({ file: path, line: 1, message: `Skipped. ${messageOf(error)}` });
    }
  }

  function visitAll(base: string, folders: string[], root?: string): void {
    for (const path of folders.map((folder) => join(base, folder))) {
      if (existsSync(path)) visit(path, root && realpathSync.native(root), 0, false);
    }
  }

  const project = projectFolders(cwd);
  for (const base of project) if (base !== resolve(userHome)) visitAll(base, search.folders, project.at(-1));
  visitAll(userHome, [...search.folders, ...search.homeFolders]);
  return found;
}
