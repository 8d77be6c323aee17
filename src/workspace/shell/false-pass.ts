/**
 * Without bubblewrap nothing hides the checkout from a check, so an install or a build outside the worktree can lead it
 * to the user's source. Its pass is refused if it left a changed file unread while something still names the checkout.
 */
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Copy } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { CommandResult, Environment } from "../../core/shell.ts";
import { someOf } from "../../core/text.ts";
import { namesIn, statsOf } from "../files/entries.ts";
import { below, realPath } from "../files/paths.ts";
import { ripgrep } from "../files/ripgrep.ts";
import { relocatedText } from "./copy.ts";

/** No check is expected to read these. */
const PROSE = /\.(md|rst|adoc)$/i;

/** Deep enough for `python3.13/site-packages/NAME.pth`, and for a build folder's own records. */
const NEAR_TOP = ["--no-ignore", "--max-depth=3", "--max-filesize=256K"];

interface Check {
  command: string;
  copy: Copy;
  env: Environment;
  signal: AbortSignal;
}

export async function refuseFalsePass(run: () => Promise<CommandResult>, check: Check): Promise<CommandResult> {
  const { folder, changed = [] } = check.copy;
  const suspects = changed.filter((path) => !PROSE.test(path) && hasOlderVersion(check.copy, path));
  // A read renews a file's access time if that is older than its last change.
  for (const file of suspects.map((path) => join(folder, path))) {
    const stats = statsOf(file);
    if (stats?.isFile()) utimesSync(file, 0, stats.mtimeMs / 1000);
  }
  const result = await run();
  const unread = result.exitCode === 0 ? suspects.filter((path) => !statsOf(join(folder, path))?.atimeMs) : [];
  const pointer = unread.length > 0 && (await findCheckoutReference(check));
  if (!pointer) return result;
  throw new Refusal(
    `The check can't judge this work. It passed without reading ${someOf(unread)} in the worktree, and ${pointer} ` +
      "names the user's checkout, so it may have tested that instead. Install bubblewrap, or keep installs and builds " +
      "inside the checkout. The work can also be merged with another check or none.",
  );
}

function hasOlderVersion({ folder, checkout }: Copy, path: string): boolean {
  const [own, users] = [join(folder, path), join(checkout, path)];
  if (!statsOf(users)?.isFile()) return false;
  return !statsOf(own)?.isFile() || !readFileSync(own).equals(readFileSync(users));
}

/**
 * Finds a link or a text file that points to the checkout, among the tracked files and the programs that the check can
 * run.
 */
async function findCheckoutReference(check: Check): Promise<string | undefined> {
  const { copy, signal } = check;
  const places = placesOf(check);
  const entries = places.flatMap((place) =>
    statsOf(place)?.isDirectory() ? namesIn(place).map((name) => join(place, name)) : place,
  );
  const link = entries.find((entry) => existsSync(entry) && below(copy.checkout, realPath(entry)));
  if (link) return link;
  const search = ["--files-with-matches", "--fixed-strings", "--regexp", copy.checkout];
  for (const where of [[copy.folder], ...places.map((place) => [...NEAR_TOP, place])]) {
    for await (const file of ripgrep([...search, ...where], { cwd: copy.folder, separator: "\0", signal })) {
      const text = readFileSync(file, "utf8");
      if (relocatedText(text, copy) !== text) return file;
    }
  }
  return undefined;
}

/** The outside paths in the check and on its PATH. A folder of programs brings the libraries beside it. */
function placesOf({ command, env, copy }: Check): string[] {
  const expanded = command.replace(/~(?=\/)|\$\{?(\w+)\}?/g, (_, name = "HOME") => env[name] ?? "");
  const named = expanded.replace(/["']/g, "").split(/[\s=:;&|<>()]+/);
  const paths = [...named, ...(env.PATH ?? "").split(delimiter)].filter((path) => isAbsolute(path) && existsSync(path));
  const libraries = paths
    .flatMap((path) => [path, dirname(path)])
    .filter((path) => basename(path) === "bin")
    .map((programs) => join(programs, "../lib"));
  const all = [...paths, ...libraries.filter(existsSync)].map((path) => realPath(path));
  const isOutside = (path: string) => !below(copy.folder, path) && !below(path, copy.checkout);
  return [...new Set(all)].filter((path) => isOutside(path) && !/^\/(dev|proc|sys)\b/.test(path));
}
