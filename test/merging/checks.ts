/** What must hold of the disk once a job is over, and once its session is removed. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { countOf } from "./edits.ts";

export function checkFiles(world, plan, { held, unsure, discarded }) {
  const checkout = world.checkout();
  for (const edit of plan.edits) {
    const allowed = unsure.has(edit) ? [0, 1] : [Number(held.get("/root").has(edit))];
    const count = countOf(checkout, edit);
    assert(
      allowed.includes(count),
      `The checkout has the ${edit.kind} ${edit.marker} ${count} times, not ${allowed.join(" or ")}.`,
    );
  }
  checkClean("The checkout", checkout);
  assert.deepEqual(
    checkout.markers.filter((line) => /^[<=>]/.test(line)),
    [],
    "The checkout has conflict markers.",
  );
  assert.equal(
    world.shell("grep -rl JUNK build || true"),
    "",
    "A check or set-up wrote to the checkout's ignored files.",
  );

  for (const { saved, commit } of world.notes) {
    const count = checkout.markers.filter((marker) => marker === saved).length;
    if (saved && !discarded.has(saved)) assert.equal(count, 1, `The checkout has the user's ${saved} ${count} times.`);
    if (commit) assert(world.shell(`git branch --contains ${commit}`), `No branch has the user's commit ${commit}.`);
  }
}

export function checkBranches(world, { held, unsure, specs }) {
  const branches = world.branches();
  for (const [agent, { worktree }] of specs) {
    if (!worktree) continue;
    const own = branches.filter((name) => [worktree.branch, `${worktree.branch}-next`].includes(name));
    const trees = own.map((name) => world.tree(name));
    for (const tree of trees) checkClean(`The branch of ${agent}`, tree);
    for (const edit of held.get(agent).difference(unsure)) {
      assert(
        trees.some((tree) => countOf(tree, edit) === 1),
        `No branch of ${agent} has its unmerged ${edit.kind} ${edit.marker}.`,
      );
    }
  }
}

export function checkRemoved(world, { held, unsure, specs }) {
  const taken = world.notes.flatMap(({ branch }) => branch ?? []);
  const mayHaveWork = (agent) => held.get(agent).size > 0 || unsure.size > 0;
  for (const branch of world.branches()) {
    const [agent] = [...specs].find(([, { worktree }]) => worktree?.branch === branch.replace(/-next$/, "")) ?? [];
    const isBroken = world
      .tree(branch)
      .modes.keys()
      .some((path) => path.startsWith("broken-"));
    const isTaken = taken.some((name) => branch.startsWith(name));
    assert(isTaken || isBroken || (agent && mayHaveWork(agent)), `${branch} is left, and has no unmerged work.`);
  }
  const within = (folder) => (existsSync(folder) ? readdirSync(folder).filter((name) => !/lock/.test(name)) : []);
  const left = [
    ...world.lines("git for-each-ref refs/covey"),
    ...["worktrees", "spare", "sessions"].flatMap((name) => within(join(world.home, name))),
    ...within(world.cwd).filter((name) => name.startsWith(".covey")),
  ];
  assert.equal(left.join(), "", `Left after the removal: ${left}.`);
  world.shell("git fsck --no-dangling");
}

function checkClean(place, { markers, modes }) {
  assert(!markers.includes("JUNK"), `${place} has what a check or set-up wrote.`);
  assert(modes.has("kept.txt"), `${place} lacks what a check deleted.`);
}
