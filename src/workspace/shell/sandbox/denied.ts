/** The files that `read` deny rules cover, for the sandbox to hide from whatever a command runs. */
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { Environment } from "../../../core/shell.ts";
import { absolute, below } from "../../files/paths.ts";
import { ripgrep } from "../../files/ripgrep.ts";
import { Git } from "../../git/git.ts";
import { readable, withAncestors } from "../../git/paths.ts";
import { hidingRules } from "../../policy/rules.ts";

interface Place {
  cwd: string;
  env: Environment;
  signal?: AbortSignal;
  /** For a worktree, the folder that `cwd` is a copy of. A rule covers a file under either name. */
  origin?: string;
  /** A command prefix that enters a mounted worktree's namespace. */
  enter?: string[];
}

/** Each hidden path costs a mount. */
const MOST_HIDDEN = 1000;

/** The paths to hide. Tracked files aren't hidden: `git show` has them anyway, and git would report them as changed. */
export async function deniedPaths(deny: readonly string[], place: Place): Promise<string[]> {
  const { cwd, env, signal, origin = cwd, enter } = place;
  const rules = hidingRules(deny);
  if (rules.length === 0) return [];
  const roots = [...new Set([cwd, origin])];
  const isDenied = (path: string) => roots.some((root) => rules.some((rule) => rule.matches(join(root, path), root)));
  const tracked = await trackedIn(cwd, env);

  const named = roots.flatMap((root) => rules.map(({ pattern = "" }) => absolute(root, pattern)));
  const hidden = new Set(named.filter((path) => !roots.some((root) => below(root, path))));
  const search = ["--files", "--no-ignore", "--glob=!node_modules"];
  for await (const file of ripgrep(search, { cwd, separator: "\0", signal, enter })) {
    if (tracked.has(file) || !isDenied(file)) continue;
    hidden.add(join(cwd, withAncestors(file).find((path) => !tracked.has(path) && isDenied(path)) ?? file));
    if (hidden.size > MOST_HIDDEN) {
      throw new Refusal(
        `The deny rules cover over ${MOST_HIDDEN} files, too many to hide. Deny their folders instead.`,
      );
    }
  }
  return [...hidden];
}

/** The files that git tracks and their folders, as paths from `cwd`. */
export async function trackedIn(cwd: string, env: Environment): Promise<Set<string>> {
  const listing = Git.from(env).at(cwd).list(["ls-files", "-z"]);
  return new Set((await listing.catch(() => [])).map(readable).flatMap(withAncestors));
}

/** The denied paths that a command in the workspace could otherwise read. */
export async function deniedIn(
  workspace: Workspace,
  deny: readonly string[],
  { env, signal }: Place,
): Promise<string[]> {
  const { root, origin, copy } = workspace;
  const own = { cwd: root, env, signal, origin, enter: copy?.mount?.enter };
  // A worktree hides its checkout anyway.
  const places = origin && !copy ? [own, { cwd: origin, env, signal }] : [own];
  return (await Promise.all(places.map((place) => deniedPaths(deny, place)))).flat();
}
