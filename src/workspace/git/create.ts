import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { abortable } from "../../core/abort.ts";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { Mutex } from "../../core/mutex.ts";
import type { GitWorktree } from "../../core/worktree.ts";
import type { Rule } from "../policy/rules.ts";
import { type Cargo, pack, unpack } from "./carry.ts";
import type { Git } from "./git.ts";
import { irreplaceable, selectCarried } from "./ignored.ts";
import { findParent, type Parent } from "./parent.ts";
import { digest, raw, within } from "./paths.ts";
import { refsOf } from "./save.ts";
import { Site } from "./site.ts";
import { snapshot } from "./snapshot.ts";
import { commitIfChanged } from "./trees.ts";

export type SetUpCommand = (workspace: Workspace, signal: AbortSignal) => Promise<void>;

/** A parent's present state. */
interface Start {
  parent: Parent;
  commit: string;
  cargo: Cargo;
  /** The refs that a new branch could collide with. */
  taken: string[];
}

/** A name that is safe as a folder and in a ref, and as unique as the original. */
export function idOf(name: string): string {
  return `${slug(name).slice(-40).replace(/^-/, "")}-${digest(name).slice(0, 8)}`;
}

function slug(text: string): string {
  return text.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 100) || "agent";
}

/** Makes worktrees' folders, for the first time or again. */
export class Builder {
  /** A lock on a checkout's files, by its top. */
  readonly files = new Mutex();
  readonly #waiting = new Map<string, Promise<Start>>();
  readonly #git: Git;
  readonly #folder: string;
  readonly #hiding: Rule[];
  readonly #setup: SetUpCommand | undefined;

  constructor(git: Git, folder: string, hiding: Rule[], setup?: SetUpCommand) {
    this.#hiding = hiding;
    this.#git = git;
    this.#folder = folder;
    this.#setup = setup;
  }

  shelf(repository: string): string {
    return join(this.#folder, ".packages", digest(repository));
  }

  async create(workspace: Workspace, name: string, signal: AbortSignal): Promise<GitWorktree> {
    const { parent, commit, cargo, taken } = await abortable(this.#start(workspace.root), signal);
    const { repository, sources } = parent;
    const id = idOf(name);
    const folder = join(this.#folder, id);
    if (existsSync(`${folder}.json`) || taken.includes(`refs/covey/${id}/base`)) {
      throw new Refusal(`There already is one named ${name}.`);
    }
    const site = new Site(this.#git, {
      kind: "git",
      folder,
      workspace: {
        root: join(folder, relative(parent.git.cwd, workspace.root)),
        readable: [...new Set([...workspace.readable, cargo.shelf])],
        writable: [join(folder, ".git")],
      },
      branch: freeBranch(name, taken),
      id,
      repository,
      sources,
    });
    try {
      await site.update({ base: commit, saved: commit });
      await this.#fill(site, commit, cargo, signal);
      return site.worktree;
    } catch (error) {
      await site.remove();
      await site.update({ base: undefined, saved: undefined });
      throw error;
    }
  }

  async reopen(site: Site, signal: AbortSignal): Promise<void> {
    if (site.manifest && site.borrower.exists) return await site.borrower.lend();
    const { saved, branch = saved } = await refsOf(site);
    if (site.manifest) return await site.adopt(saved);
    const { sources, repository } = site.worktree;
    const source = sources.find((top) => existsSync(top));
    const cargo = source
      ? (await this.#start(source)).cargo
      : { top: repository, paths: [], shelf: this.shelf(repository) };
    await site.update({ saved: branch, syncing: undefined });
    await this.#fill(site, branch, cargo, signal);
  }

  async #fill(site: Site, commit: string, cargo: Cargo, signal: AbortSignal): Promise<void> {
    const { folder, workspace } = site.worktree;
    await site.build(commit);
    await unpack(cargo, folder);
    signal.throwIfAborted();
    let carried = cargo.paths;
    let submodules: string[] = [];
    if (this.#setup) {
      await this.#setup(workspace, signal);
      const state = await snapshot(site.checkout);
      carried = [
        ...new Set([
          ...carried,
          ...state.ignored,
          ...state.untracked,
          ...state.nested.map((path) => path.slice(0, -1)),
        ]),
      ];
      submodules = state.submodules;
    }
    site.complete({ carried, fingerprint: await irreplaceable(folder, [...carried, ...submodules]) });
  }

  /** Spawns share a snapshot only if it begins after they were asked for, so none misses an edit. */
  #start(root: string): Promise<Start> {
    const start = this.#waiting.get(root) ?? this.#capture(root);
    this.#waiting.set(root, start);
    return start;
  }

  async #capture(root: string): Promise<Start> {
    using _lock = await this.files.take(`start ${root}`);
    await setImmediate();
    this.#waiting.delete(root);
    const parent = await findParent(this.#git, this.#folder, root, this.#hiding);
    const { git, head, repository } = parent;
    // Where the repository holds Covey's data folder, as a home folder may, other worktrees aren't the parent's files.
    const data = new Set([raw(relative(git.cwd, this.#folder))]);
    using _files = await this.files.take(git.cwd);
    const [state, refs] = await Promise.all([
      snapshot(parent),
      git.run(["for-each-ref", "--format=%(refname)", "refs/heads/covey", "refs/heads/covey-*", "refs/covey/*/base"]),
    ]);
    if (within(raw(relative(git.cwd, root)), new Set(state.ignored))) {
      throw new Refusal(`The git repository at ${git.cwd} ignores ${root}, so a worktree would lack its files.`);
    }
    const [commit, cargo] = await Promise.all([
      commitIfChanged(git, state.tree, [head], "Record the parent's uncommitted files"),
      selectCarried(
        parent,
        state.ignored.filter((path) => !within(path, data)),
      ).then((paths) => pack(git.cwd, paths, this.shelf(repository))),
    ]);
    return { parent, commit, cargo, taken: refs.split("\n") };
  }
}

/** Git can't have both `a` and `a/b` as branches, so below the session the name is flat. */
function freeBranch(name: string, taken: string[]): string {
  const [first = "", ...rest] = name.split("/");
  const wanted = ["covey", slug(first), ...(rest.length > 0 ? [slug(rest.join("-"))] : [])].join("/");
  const ref = `refs/heads/${wanted}/`;
  const collides = taken.some((other) => ref.startsWith(`${other}/`) || other.startsWith(ref));
  if (collides) return `covey-${idOf(name)}`;
  // Two names that differ only in what the slug drops must not share a branch.
  return wanted === `covey/${name}` ? wanted : `${wanted}-${digest(name).slice(0, 6)}`;
}
