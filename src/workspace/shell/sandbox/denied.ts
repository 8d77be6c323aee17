/** The files that `read` deny rules cover, for the sandbox to hide from whatever a command runs. */
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { Environment } from "../../../core/shell.ts";
import { absolute, below } from "../../files/paths.ts";
import { ripgrep } from "../../files/ripgrep.ts";
import { Git } from "../../git/git.ts";
import { readable, withAncestors } from "../../git/paths.ts";
import { hidingRules, type Rule } from "../../policy/rules.ts";

export interface Place {
  cwd: string;
  env: Environment;
  signal?: AbortSignal;
  /** For a worktree, the folder that `cwd` is a copy of. A rule covers a file under either name. */
  origin?: string;
  /** A command prefix that enters a mounted worktree's namespace. */
  enter?: string[];
}

/** Each covered path costs a mount. */
const MOST_MOUNTS = 1000;

/** The paths to hide. Tracked files aren't hidden: `git show` has them anyway, and git would report them as changed. */
export async function deniedPaths(deny: readonly string[], place: Place): Promise<string[]> {
  const { cwd, env, origin = cwd } = place;
  const rules = hidingRules(deny);
  if (rules.length === 0) return [];
  const roots = [...new Set([cwd, origin])];
  const named = roots.flatMap((root) => rules.map(({ pattern = "" }) => absolute(root, pattern)));
  const outside = new Set(named.filter((path) => !roots.some((root) => below(root, path))));
  return [...outside, ...(await coveredPaths(rules, place, { exempt: await trackedIn(cwd, env) }))];
}

/** The files in `cwd` that the rules cover. A folder that they cover whole stands for its files. */
export async function coveredPaths(
  rules: Rule[],
  { cwd, signal, origin = cwd, enter }: Place,
  { exempt = new Set<string>(), most = MOST_MOUNTS, skip = ["node_modules"] } = {},
): Promise<string[]> {
  const roots = [...new Set([cwd, origin])];
  const isCovered = (path: string) =>
    !exempt.has(path) && roots.some((root) => rules.some((rule) => rule.matches(join(root, path), root)));
  const covered = new Set<string>();
  const search = ["--files", "--no-ignore", ...skip.map((name) => `--glob=!${name}`)];
  for await (const file of ripgrep(search, { cwd, separator: "\0", signal, enter })) {
    if (!isCovered(file)) continue;
    covered.add(join(cwd, withAncestors(file).find(isCovered) ?? file));
    if (covered.size > most) {
      throw new Refusal(
        `The deny rules cover over ${most} files, too many to hide or guard. Deny their folders instead.`,
      );
    }
  }
  return [...covered];
}

export function placeOf({ root, origin, copy }: Workspace, { env, signal }: Place): Place {
  return { cwd: root, env, signal, origin, enter: copy?.mount?.enter };
}

/** The files that git tracks and their folders, as paths from `cwd`. */
export async function trackedIn(cwd: string, env: Environment): Promise<Set<string>> {
  const listing = Git.from(env).at(cwd).list(["ls-files", "-z"]);
  return new Set((await listing.catch(() => [])).map(readable).flatMap(withAncestors));
}

/** The denied paths that a command in the workspace could otherwise read. */
export async function deniedIn(workspace: Workspace, deny: readonly string[], execution: Place): Promise<string[]> {
  const { origin, copy } = workspace;
  const own = placeOf(workspace, execution);
  // A worktree hides its checkout anyway.
  const places = origin && !copy ? [own, { cwd: origin, env: own.env, signal: own.signal }] : [own];
  return (await Promise.all(places.map((place) => deniedPaths(deny, place)))).flat();
}
