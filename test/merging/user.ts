/** What the user does in the checkout meanwhile. Each row has a weight, and returns what the checks need to know. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { countOf } from "./edits.ts";

const COMMIT = "git add -A && git commit -qm Mine --allow-empty";

export const USER = {
  save: [
    5,
    ({ world, dice, marker }) => {
      world.shell(
        `echo ${marker} >> ${dice.pick(["shared.txt", "shared.txt", "user.txt", `files/${marker}`, marker])}`,
      );
      return { saved: marker };
    },
  ],
  commit: [2, ({ world }) => ({ commit: world.shell(`${COMMIT} && git rev-parse HEAD`) })],
  "stash and pop": [1, ({ world }) => void world.shell("date >> user.txt && git stash -qu && git stash pop -q")],
  "stash for good": [
    1,
    ({ world, plan }) => {
      const before = world.checkout();
      world.shell("git stash -qu");
      const after = world.checkout();
      const edits = plan.edits.filter((edit) => countOf(before, edit) > countOf(after, edit));
      const lines = before.markers.filter((marker) => !after.markers.includes(marker));
      return { discarded: [...edits.map(({ marker }) => marker), ...lines] };
    },
  ],
  "switch branch": [1, ({ world, marker }) => void world.shell(`git switch -qc topic-${marker}`)],
  "start a rebase": [1, ({ world }) => void world.shell(`${COMMIT} && ! git rebase -q --exec false HEAD~`)],
  gc: [1, ({ world }) => void world.shell("git gc -q || true")],
  "commit to a child's branch": [
    3,
    ({ world, dice, marker }) => {
      const branch = dice.pick(world.branches());
      const folder = join(world.top, marker);
      // Git refuses a branch that is checked out already, or has just been deleted.
      if (!branch || !world.shell(`git worktree add -q ${folder} ${branch} && echo yes || true`)) return;
      const commit = world.shell(`cd ${folder} && echo ${marker} > files/${marker} && ${COMMIT} && git rev-parse HEAD`);
      if (dice.chance(0.5)) world.shell(`git worktree remove ${folder}`);
      return { commit, branch };
    },
  ],
};

/** Returns whether there was one. */
export function abortRebase(world) {
  const isRebasing = existsSync(join(world.cwd, ".git/rebase-merge"));
  if (isRebasing) world.shell("git rebase --abort");
  return isRebasing;
}
