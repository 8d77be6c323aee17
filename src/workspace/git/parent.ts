import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import { below } from "../files/paths.ts";
import type { Rule } from "../policy/rules.ts";
import type { Git } from "./git.ts";
import { raw, readable } from "./paths.ts";
import { readManifest, Site } from "./site.ts";
import type { Checkout } from "./snapshot.ts";

export interface Parent extends Checkout {
  repository: string;
  /** Its own top, then those of its ancestors. */
  sources: string[];
}

/** Finds the checkout around `root`. One inside `worktrees` is a child's, so git isn't asked to find it. */
export async function findParent(git: Git, worktrees: string, root: string, hiding: Rule[] = []): Promise<Parent> {
  if (!existsSync(root)) throw new Refusal(`The folder ${root} doesn't exist.`);
  if (below(worktrees, root)) {
    const manifest = readManifest(join(worktrees, relative(worktrees, root).replace(/\/.*/s, "")));
    if (!manifest) throw new Refusal(`${root} isn't a complete git worktree.`);
    const { folder, repository, sources } = manifest.worktree;
    const site = new Site(git, manifest.worktree);
    const { checkout } = site;
    return {
      ...checkout,
      head: (await site.borrower.fetch(checkout.head)).head || checkout.head,
      repository,
      sources: [folder, ...sources],
    };
  }
  const query = [
    "--path-format=absolute",
    "--show-toplevel",
    "--git-dir",
    "--git-common-dir",
    "-q",
    "--verify",
    "HEAD",
  ];
  const found = await git
    .at(root)
    .run(["rev-parse", ...query], { lenient: true })
    .catch((error) => {
      if (!messageOf(error).includes("not a git repository")) throw error;
      throw new Refusal(`${root} isn't in a git repository. Run git init and commit, or go without a worktree.`);
    });
  const [top = "", own = "", repository = "", head] = readable(found).split("\n");
  if (!head) throw new Refusal(`The git repository at ${top} has no commit. Make one, or go without a worktree.`);
  return {
    git: git.at(top, { GIT_DIR: own, GIT_WORK_TREE: top }),
    index: join(own, "index"),
    head,
    carried: new Set(below(top, worktrees) ? [raw(relative(top, worktrees))] : []),
    hides: (path) => hiding.some((rule) => rule.matches(join(top, readable(path)), root)),
    repository,
    sources: [top],
  };
}
