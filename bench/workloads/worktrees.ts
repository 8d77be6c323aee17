import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createWorktrees } from "../../src/workspace/git/worktrees.ts";
import { median, scratch } from "../race.ts";
import type { Workload } from "../report.ts";

const COUNT = 16;

/**
 * Times worktrees made at once by Covey, and as many `git worktree add` calls in a row, in one repository
 * with an uncommitted and an untracked file. The two take turns, and each gives the median of its rounds.
 */
export const worktrees: Workload = async ({ quick, rounds }) => {
  const files = quick ? 1000 : 5000;
  using places = scratch();
  const { home, workspace: root } = places;
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: root, env, stdio: "ignore" });
  for (let n = 0; n < files; n++) {
    const folder = join(root, `part${n % 100}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${n}.js`), `export const value = ${n};\n`.repeat(20));
  }
  git("init");
  git("add", "-A");
  git("-c", "user.name=Covey", "-c", "user.email=covey@localhost", "-c", "gc.auto=0", "commit", "-m", "First");
  git("repack", "-ad");
  writeFileSync(join(root, "part0", "0.js"), "changed\n");
  writeFileSync(join(root, "untracked.js"), "new\n");

  const maker = createWorktrees({ folder: join(home, "worktrees"), env });
  const parent = { root, readable: [], writable: [] };
  const { signal } = new AbortController();
  const [plain, covey]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const names = Array.from({ length: COUNT }, (_, n) => `r${round}-${n}`);
    let start = performance.now();
    for (const name of names) git("worktree", "add", join(home, "plain", name));
    plain.push(performance.now() - start);
    start = performance.now();
    await Promise.all(names.map((name) => maker.create(parent, name, signal)));
    covey.push(performance.now() - start);
    // Once they have reached the disk, deleting so many files can take minutes.
    for (const folder of ["plain", "worktrees"]) rmSync(join(home, folder), { recursive: true });
  }
  const name = `${COUNT} worktrees of ${files.toLocaleString("en")} files`;
  const others = { git: median(plain) / 1000 };
  return [{ name, unit: "s", covey: median(covey) / 1000, others, target: { most: 1, of: "git" } }];
};
