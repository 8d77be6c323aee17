/** Keeps the stores of credentials from sandboxed commands, unless an allow rule names one. */
import { homedir } from "node:os";
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import type { CommandResult, Environment } from "../../../core/shell.ts";
import { entriesOf, namesIn, statsOf } from "../../files/entries.ts";
import { escapeGlob } from "../../files/glob.ts";
import { below, realPath } from "../../files/paths.ts";
import { repositoryAt } from "../../git/folders.ts";
import { parseRule } from "../../policy/rules.ts";
import { literalPart } from "./allowed.ts";
import { trackedIn } from "./denied.ts";
import { credentialStores, type Store } from "./stores.ts";

interface Credentials {
  hidden: string[];
  /** The paths inside `hidden` that a rule opens. */
  readable: string[];
  /** The allow rules that would open the stores which a command seems to have missed. */
  rulesFor(command: string, result: Pick<CommandResult, "excerpt" | "exitCode">): string[];
}

export function hiddenCredentials(
  env: Environment,
  allow: readonly string[],
): (workspace: Pick<Workspace, "root" | "origin">) => Promise<Credentials> {
  const listStores = credentialStores(env);
  const home = env.HOME || homedir();
  const rules = allow.map((text) => parseRule(text, "allow")).filter(({ tool }) => ["read", "edit"].includes(tool));

  return async ({ root, origin = root }) => {
    // As with protected paths, a broad rule opens nothing.
    const named = rules.flatMap((rule) =>
      resolved(literalPart(rule.pattern ?? "/", origin)).filter((path) => rule.matches(join(path, ".any"), origin)),
    );
    // A variable may name `/dev/null`, or a folder that holds much else.
    const needed = [origin, ...named];
    const isClosed = (path: string) => !needed.includes(path) && !below("/dev", path) && !below(path, realPath(home));
    const stores = listStores().filter(({ path }) => resolved(path).some(isClosed));
    const paths = stores.flatMap(({ path }) => resolved(path).flatMap(withLinkedFiles)).filter(isClosed);

    const inside = paths.flatMap((path) => below(origin, path) ?? []);
    const tracked = inside.length > 0 && repositoryAt(origin) ? await trackedIn(origin, env) : new Set();
    // Git would take a tracked file that is hidden for a deleted one.
    const untracked = (path: string): string[] =>
      tracked.has(path) ? namesIn(join(origin, path)).flatMap((name) => untracked(join(path, name))) : [path];
    const hidden = [
      ...paths.filter((path) => !below(origin, path)),
      ...inside.flatMap(untracked).flatMap((path) => [join(origin, path), join(root, path)]),
    ];
    return {
      hidden,
      readable: named.filter((path) => hidden.some((store) => below(store, path))),
      rulesFor(command, { excerpt, exitCode }) {
        const words = exitCode === 0 ? [] : command.split(/[\s;&|()]+/);
        const isMissed = ({ path, programs }: Store) =>
          programs.some((program) => words.includes(program)) ||
          [command, exitCode === 0 ? "" : excerpt].some((text) => text.includes(join("/", below(home, path) ?? path)));
        const shown = (path: string) => below(homedir(), path)?.replace(/^/, "~/") ?? path;
        return stores.filter(isMissed).map(({ path }) => `read(${escapeGlob(shown(path))})`);
      },
    };
  };
}

/** Empty for a loop of links, which nobody can read. */
function resolved(path: string): string[] {
  try {
    return [realPath(path)];
  } catch {
    return [];
  }
}

/** Managers of dotfiles link a store's files one by one. */
function withLinkedFiles(store: string): string[] {
  const links = statsOf(store)?.isDirectory() ? entriesOf(store).filter((entry) => entry.isSymbolicLink()) : [];
  const targets = links.flatMap(({ name }) => resolved(join(store, name)));
  return [store, ...targets.filter((path) => statsOf(path)?.isFile())];
}
