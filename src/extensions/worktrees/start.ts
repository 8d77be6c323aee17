import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { Mutex } from "../../core/mutex.ts";
import { raw, within } from "../../workspace/git/paths.ts";
import { commitIfChanged } from "../../workspace/git/trees.ts";
import { freeBranch, idOf } from "./names.ts";
import type { Parent } from "./parent.ts";
import type { Sites } from "./sites.ts";
import type { GitWorktree } from "./worktree.ts";

/** A parent's present state. */
interface Start {
  parent: Parent;
  commit: string;
  /** The refs that a new branch could collide with. */
  taken: string[];
}

export class Starts {
  readonly #sites: Sites;
  readonly #reading = new Mutex();
  readonly #waiting = new Map<string, Promise<Start>>();

  constructor(sites: Sites) {
    this.#sites = sites;
  }

  /** Spawns share a snapshot only if it begins after they all asked for it, so that none misses an edit. */
  of(root: string): Promise<Start> {
    const start = this.#waiting.get(root) ?? this.#read(root);
    this.#waiting.set(root, start);
    return start;
  }

  async #read(root: string): Promise<Start> {
    using _lock = await this.#reading.take(root);
    await setImmediate();
    this.#waiting.delete(root);
    const parent = await this.#sites.parentAt(root);
    const { git, head } = parent;
    using _files = await this.#sites.lockFiles(git.cwd);
    const [state, refs] = await Promise.all([
      parent.snapshot(),
      git.run(["for-each-ref", "--format=%(refname)", "refs/heads/covey", "refs/heads/covey-*", "refs/covey/*/base"]),
    ]);
    if (within(raw(relative(git.cwd, root)), new Set(state.ignored))) {
      throw new Refusal(`The git repository at ${git.cwd} ignores ${root}, so no work there could be merged.`);
    }
    const commit = await commitIfChanged(git, state.tree, [head], "Record the parent's uncommitted files");
    return { parent, commit, taken: refs.split("\n") };
  }
}

export function planWorktree(
  { parent, taken }: Start,
  { root, readable }: Workspace,
  name: string,
  folder: string,
): GitWorktree {
  const { git, repository, sources } = parent;
  // A build in one package of a repository may write anywhere in it.
  const workspace = { root: join(folder, relative(git.cwd, root)), readable, writable: [folder] };
  return { kind: "git", folder, workspace, branch: freeBranch(name, taken), id: idOf(name), repository, sources };
}
