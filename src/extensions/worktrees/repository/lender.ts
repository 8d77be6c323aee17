/**
 * A lender is one of the user's repositories, whose objects, refs and config a worktree's repository borrows. It is
 * read once for any number of worktrees.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { configValues, repositoryAt } from "../../../workspace/git/folders.ts";
import type { Git } from "../../../workspace/git/git.ts";
import { raw, readable } from "../../../workspace/git/paths.ts";
import type { Parent } from "../parent.ts";

/** Copied even from the global config, which may choose them by the repository's path, because they affect commits. */
const BY_PATH = /^(user\.\w+|core\.(autocrlf|eol))$/;
/** These describe the user's git folder, or have been applied already. */
const NOT_COPIED =
  /^(include(if)?\.|extensions\.(refstorage|worktreeconfig)$|core\.(repositoryformatversion|worktree|bare|splitindex|fsmonitor|untrackedcache)$)/;

export interface Lender {
  /** The raw path of its working tree, from the top of the checkout. */
  path: string;
  /** The git folder of its working tree, and the one that has its objects. */
  own: string;
  shared: string;
  head: string;
  /** As raw text for the files `config` and `packed-refs`. */
  config: string;
  refs: string;
}

/** The user's repository, then those inside the checkout. */
export async function findLenders(parent: Parent, repositories: string[]): Promise<Lender[]> {
  const checkout = parent.sources.at(-1) ?? parent.git.cwd;
  return (await Promise.all([readLender(parent.git, checkout, ""), findInnerLenders(parent, repositories)])).flat();
}

/** A submodule that isn't checked out, or a repository with no commit, lends nothing. */
export async function findInnerLenders(parent: Parent, repositories: string[]): Promise<Lender[]> {
  const checkout = parent.sources.at(-1) ?? parent.git.cwd;
  const withInner = (path: string): string[] => {
    const top = join(checkout, readable(path));
    if (!existsSync(join(top, ".git"))) return [];
    const inner = configValues(join(top, ".gitmodules"), "path").filter((each) => !/(^|\/)\.\.?(\/|$)/.test(each));
    return [path, ...inner.flatMap((each) => withInner(`${path}/${raw(each)}`))];
  };
  const lenders = repositories.flatMap(withInner).map((path) => readLender(parent.git, checkout, path).catch(() => []));
  return (await Promise.all(lenders)).flat();
}

async function readLender(anywhere: Git, checkout: string, path: string): Promise<Lender> {
  const top = join(checkout, readable(path));
  const { own = top, shared = top } = repositoryAt(top) ?? {};
  const git = anywhere.forRepository(own);
  const [head, settings, refs] = await Promise.all([
    git.run(["rev-parse", "--verify", "HEAD"]),
    git.list(["config", "-z", "--show-scope", "--list"]),
    refsIn(git),
  ]);
  const config = settings.flatMap((setting, at) => {
    const [, key = "", value] = /^([^\n]*)(?:\n(.*))?$/s.exec(setting) ?? [];
    // Git's output alternates between a scope and a setting.
    const scope = at % 2 === 1 ? settings[at - 1] : "command";
    const isCopied = scope === "local" || scope === "worktree" ? !NOT_COPIED.test(key) : BY_PATH.test(key);
    return isCopied && scope !== "command" ? configEntry(key, value) : [];
  });
  return { path, own, shared, head, config: config.join(""), refs };
}

export function refsIn(git: Git): Promise<string> {
  return git.run(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"]);
}

function configEntry(key: string, value = "true"): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
  return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n${name} = ${quoted(value)}\n`;
}
