/** One side's copy of a remote agent's files. Each side saves its changes to the git remote, and merges the other's. */
import { join, resolve } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Git } from "../../workspace/git/git.ts";
import { temporaryFolder } from "../../workspace/git/paths.ts";
import { commit, commitIfChanged, mergeTrees } from "../../workspace/git/trees.ts";
import type { Checkout } from "../worktrees/checkout.ts";

/** A worker's folder starts empty, and its `index` then spares git from reading every file again. */
type Files = Pick<Checkout, "git" | "snapshot"> & { index?: string };

export class Mirror {
  readonly #checkout: Files;
  readonly #url: string;
  readonly #refs: string;
  /** The commit that the folder last matched. */
  #head?: string;
  /** The latest commit that the git remote is known to have. */
  #shared?: string;
  #pulled?: string;

  /** `head` must be in the checkout's repository. */
  constructor(checkout: Files, url: string, run: string, head?: string) {
    this.#checkout = checkout;
    this.#url = url;
    this.#refs = refsOf(run);
    this.#head = this.#shared = head;
  }

  /**
   * Pushes the files, and returns the commit if they had changed. The first commit has no parent, so none of the
   * project's history is pushed.
   */
  async push(): Promise<string | undefined> {
    const head = await this.#commit();
    if (head === this.#shared) return undefined;
    // Each commit has a ref of its own, so a worker that was replaced can't overwrite its successor's.
    await transfer(this.#checkout.git, "push", "--no-follow-tags", "--", this.#url, `${head}:${this.#refs}/${head}`);
    this.#shared = head;
    return head;
  }

  /** Merges the other side's commit, and can be repeated. Lines that both sides changed get conflict markers. */
  async pull(theirs: string): Promise<void> {
    if (theirs === this.#pulled) return;
    await this.#merge(theirs);
    this.#pulled = theirs;
  }

  async #merge(theirs: string): Promise<void> {
    using temporary = temporaryFolder();
    const { git, index = join(temporary.folder, "first") } = this.#checkout;
    await transfer(git, "fetch", "--no-tags", "--no-write-fetch-head", "--", this.#url, `${this.#refs}/${theirs}`);
    if (!this.#head) {
      await git.withIndex(index).run(["read-tree", "--reset", "-u", theirs]);
      this.#head = this.#shared = theirs;
      return;
    }
    const ours = await this.#commit();
    const base = await git.run(["merge-base", ours, theirs]);
    if (base === theirs) return;
    const next =
      base === ours ? theirs : await commit(git, (await mergeTrees(git, [ours, theirs])).tree, [ours, theirs], "Merge");
    const apart = git.withIndex(join(temporary.folder, "index"));
    await apart.run(["read-tree", ours]);
    await apart.run(["update-index", "-q", "--refresh"], { lenient: true });
    await apart.run(["read-tree", "--reset", "-u", next]);
    [this.#head, this.#shared] = [next, theirs];
  }

  async #commit(): Promise<string> {
    const parents = this.#head ? [this.#head] : [];
    const { tree } = await this.#checkout.snapshot(parents);
    this.#head = await commitIfChanged(this.#checkout.git, tree, parents, "Save a remote agent's files");
    return this.#head;
  }
}

/** Git runs in an agent's checkout, where a relative path would name another folder, even one that the agent made. */
export function gitRemoteOf({ settings: { gitRemote }, cwd }: Setup): string | undefined {
  return gitRemote && (/^[^/]*:/.test(gitRemote) ? gitRemote : resolve(cwd, gitRemote));
}

/** Removes a turn's refs from the git remote. */
export async function deleteRefs(git: Git, url: string, run: string): Promise<void> {
  await transfer(git, "push", "--no-follow-tags", "--prune", "--", url, `${refsOf(run)}/*:${refsOf(run)}/*`);
}

function refsOf(run: string): string {
  return `refs/covey/remote/${run}`;
}

async function transfer(git: Git, command: string, ...args: string[]): Promise<void> {
  try {
    await git.run([command, "--quiet", "--recurse-submodules=no", ...args]);
  } catch (error) {
    // The URL may hold a token.
    throw new GitRemoteFault(`Can't use the git remote. ${messageOf(error).replace(/\/\/[^/@\s]+@/g, "//")}`);
  }
}

export class GitRemoteFault extends Refusal {}
