import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createWorktrees } from "../src/workspace/git/worktrees.ts";

/**
 * Times `count` worktrees made at once by Covey, and as many `git worktree add` calls in a row, in one repository
 * with an uncommitted and an untracked file. The two take turns, and each gives the median of its rounds.
 */
export async function benchWorktrees({ count = 16, files = 5000, rounds = 3 } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "covey-bench-")));
  const root = join(home, "project");
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: root, env, stdio: "ignore" });
  try {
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

    const worktrees = createWorktrees({ folder: join(home, "worktrees"), env });
    const parent = { root, readable: [], writable: [] };
    const { signal } = new AbortController();
    const [plain, covey]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      const names = Array.from({ length: count }, (_, n) => `r${round}-${n}`);
      let start = performance.now();
      for (const name of names) git("worktree", "add", join(home, name));
      plain.push(performance.now() - start);
      start = performance.now();
      await Promise.all(names.map((name) => worktrees.create(parent, name, signal)));
      covey.push(performance.now() - start);
    }
    const median = (times: number[]) => times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
    return { coveyMs: median(covey), gitMs: median(plain) };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

if (import.meta.main) console.log(await benchWorktrees());
