import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import { below } from "../../workspace/files/paths.ts";
import type { Git } from "../../workspace/git/git.ts";
import { raw, readable } from "../../workspace/git/paths.ts";
import { snapshot } from "../../workspace/git/snapshot.ts";
import type { Rule } from "../../workspace/policy/rules.ts";
import type { Checkout } from "./checkout.ts";
import { STAGE } from "./transfer/atomic-write.ts";

/** The checkout that a worktree is made from, and merged into. */
export interface Parent extends Checkout {
  head: string;
  /** The git folder that the user's working trees share. */
  repository: string;
  /** Its own top, then those of its ancestors. The last is the user's checkout. */
  sources: string[];
  /** Whether a deny rule hides a file. Unless git tracks it, it gets neither into git nor into a worktree. */
  hides(path: string): boolean;
  /** For a worktree: what it has only through its mount, and whether it has been relocated instead. */
  layered?: string[];
  relocated?: boolean;
}

/** The user's checkout around `root`. `data` is Covey's data folder, which a repository may hold. */
export async function findCheckout(git: Git, root: string, data: string, hiding: Rule[]): Promise<Parent> {
  if (!existsSync(root)) throw new Refusal(`The folder ${root} doesn't exist.`);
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
  const [top = "", gitFolder = "", repository = "", head] = readable(found).split("\n");
  if (!head) throw new Refusal(`The git repository at ${top} has no commit. Make one, or go without a worktree.`);

  const own = git.at(top, { GIT_DIR: gitFolder, GIT_WORK_TREE: top });
  const inner = below(top, data) && `${raw(relative(top, data))}/`;
  const hides = (path: string) =>
    path.startsWith(STAGE) ||
    Boolean(inner && `${path}/`.startsWith(inner)) ||
    hiding.some((rule) => rule.matches(join(top, readable(path)), root));
  return {
    git: own,
    top,
    gitFolder,
    head,
    repository,
    sources: [top],
    hides,
    snapshot: (known) => snapshot({ git: own, index: join(gitFolder, "index"), withholds: hides }, known),
    async leavesOut(paths) {
      const entries = new Set(await own.list(["ls-files", "-z", "-t"]));
      return paths.filter((path) => entries.has(`S ${path}`));
    },
  };
}
