import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Worktrees } from "../../src/extensions/worktrees/worktrees.ts";

export const signal = new AbortController().signal;
export const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/** A file whose content is null is deleted. */
export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    if (content === null) rmSync(join(folder, path), { recursive: true });
    else {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
  }
}

export const read = (folder, path) => readFileSync(join(folder, path), "utf8");
export const workspace = (root) => ({ root, readable: [], writable: [] });

/** A repository with one commit, and a user with no git identity. */
export function project(files = {}, options = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "covey-test-")));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@localhost", ...args], { cwd, env, stdio: "pipe" })
      .toString()
      .trimEnd();
  const root = join(home, "my pröject");
  write(root, { "a.txt": LINES, ".gitignore": "node_modules/\n.venv/\n.env\n*.log\n", ...files });
  git(root, "init", "-b", "main");
  git(root, "add", "-A");
  git(root, "commit", "-m", "First");
  const data = join(home, "data");
  const worktrees = new Worktrees({ home: data, env, ...options });
  onTestFinished(() => worktrees[Symbol.asyncDispose]());
  let count = 0;
  /** As for a follow-up, if it was open. */
  async function open(child) {
    await worktrees.close(child, () => false);
    await worktrees.open(child, { signal });
    return child;
  }
  return {
    home,
    data,
    env,
    root,
    git,
    worktrees,
    open,
    create: (from = root) => worktrees.create(workspace(from), `s/agent-${++count}`, { signal }).then(open),
    merge: (child, check?) => worktrees.merge(child, workspace(root), { signal, check }),
    undo: (child) => worktrees.undo(child, workspace(root), { signal }),
    refs: () => git(root, "for-each-ref", "--format=%(refname)").split("\n"),
  };
}
