/** The files that `read` deny rules cover, for the sandbox to hide from whatever a command runs. */
import { join } from "node:path";
import { Refusal } from "../../../core/errors.ts";
import type { Environment } from "../../../core/shell.ts";
import { absolute, below } from "../../files/paths.ts";
import { ripgrep } from "../../files/ripgrep.ts";
import { Git } from "../../git/git.ts";
import { ancestors, readable } from "../../git/paths.ts";
import { hidingRules } from "../../policy/rules.ts";

interface Place {
  cwd: string;
  env: Environment;
  signal?: AbortSignal;
}

/** Each is a mount. */
const MOST_HIDDEN = 1000;

/** Files that git tracks stay: `git show` has them anyway, and git would take a hidden one for changed. */
export async function deniedPaths(deny: readonly string[], { cwd, env, signal }: Place): Promise<string[]> {
  const rules = hidingRules(deny);
  if (rules.length === 0) return [];
  const isDenied = (path: string) => rules.some((rule) => rule.matches(join(cwd, path), cwd));
  const listing = Git.from(env).at(cwd).list(["ls-files", "-z"]);
  const tracked = new Set((await listing.catch(() => [])).map(readable).flatMap(withFolders));

  const named = rules.map(({ pattern = "" }) => absolute(cwd, pattern));
  const hidden = new Set(named.filter((path) => !below(cwd, path)));
  const search = ["--files", "--no-ignore", "--glob=!node_modules"];
  for await (const file of ripgrep(search, { cwd, separator: "\0", signal })) {
    if (tracked.has(file) || !isDenied(file)) continue;
    hidden.add(join(cwd, withFolders(file).find((path) => !tracked.has(path) && isDenied(path)) ?? file));
    if (hidden.size > MOST_HIDDEN) {
      throw new Refusal(
        `The deny rules cover over ${MOST_HIDDEN} files, too many to hide. Deny their folders instead.`,
      );
    }
  }
  return [...hidden];
}

function withFolders(path: string): string[] {
  return [...ancestors(path), path];
}
