import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Worktrees } from "../../src/extensions/worktrees/worktrees.ts";
import { findProgram } from "../../src/workspace/shell/process.ts";
import { LINES, project, read, signal, workspace, write } from "./git-fixture.ts";

describe("a new worktree", () => {
  test("has the parent's present files, and leaves its HEAD and index alone", async () => {
    const { root, git, create } = project({ gone: "x", hidden: "old", "sub/b": "b" });
    git(root, "switch", "-c", "topic");
    git(root, "update-index", "--assume-unchanged", "hidden");
    write(root, { staged: "s" });
    git(root, "add", "staged");
    write(root, { "a.txt": "dirty", untracked: "u", gone: null, hidden: "new", ".env": "secret" });
    const state = () => [readFileSync(join(root, ".git/index")), read(root, ".git/HEAD"), git(root, "rev-parse", "@")];
    const before = state();
    const child = await create(join(root, "sub"));
    expect(child.workspace.root).toBe(join(child.folder, "sub"));
    expect(["a.txt", "staged", "untracked", "hidden"].map((f) => read(child.folder, f))).toEqual([
      "dirty",
      "s",
      "u",
      "new",
    ]);
    expect(existsSync(join(child.folder, "gone"))).toBe(false);
    expect(read(child.folder, ".env")).toBe("secret");
    expect(git(child.folder, "status", "--porcelain")).toBe("");
    expect(git(child.folder, "rev-parse", "topic")).toBe(git(root, "rev-parse", "topic"));
    expect(state()).toEqual(before);
  });

  test.each([
    ["shallow", ["clone", "--depth=1", "--no-local"]],
    ["partial", ["clone", "--filter=blob:none", "--no-local"]],
    ["SHA-256", ["init", "--object-format=sha256"]],
  ])("of a %s repository can commit, as the user and under their hooks", async (_, command) => {
    const { home, root, env, git, create, worktrees } = project();
    git(root, "config", "uploadpack.allowFilter", "true");
    git(root, "commit", "--allow-empty", "-m", "Second");
    const other = join(home, "other");
    git(home, ...command, ...(command[0] === "clone" ? [root] : []), other);
    git(other, "commit", "--allow-empty", "-m", "Last");
    write(home, { ".gitconfig": `[includeIf "gitdir:${other}/"]\npath=me`, me: "[user]\nname=Mé\nemail=me@localhost" });
    writeFileSync(join(other, ".git/hooks/commit-msg"), '#!/bin/sh\necho Hooked >"$1"', { mode: 0o755 });
    const child = await create(other);
    execFileSync("sh", ["-c", "echo b >b && git add b && git commit -m b && git log"], { cwd: child.folder, env });
    expect(await worktrees.storeWork(child)).toEqual(expect.not.objectContaining({ doubt: expect.anything() }));
    expect(git(other, "log", "-2", "--format=%an %s", child.branch)).toBe("Mé Hooked\nT Last");
    git(other, "fsck");
  });

  test("is refused with the reason, and leaves nothing", async () => {
    const { home, root, data, git, create, refs } = project({}, { setup: () => Promise.reject(new Error("no luck")) });
    write(home, { "plain/a": "" });
    await expect(create(join(home, "plain"))).rejects.toThrow("isn't in a git repository");
    git(join(home, "plain"), "init");
    await expect(create(join(home, "plain"))).rejects.toThrow("has no commit");
    write(root, { "x.log/a": "" });
    await expect(create(join(root, "x.log"))).rejects.toThrow("ignores");
    await expect(create()).rejects.toThrow("no luck");
    expect([refs(), readdirSync(join(data, "worktrees"))]).toEqual([["refs/heads/main"], []]);
  });

  test("comes sixteen at once, and goes without a trace", async () => {
    const { root, git, create, worktrees, refs } = project();
    const children = await Promise.all(Array.from({ length: 16 }, () => create()));
    expect(children.map((child) => read(child.folder, "a.txt"))).toEqual(Array(16).fill(LINES));
    expect(await Promise.all(children.map((child) => worktrees.storeWork(child)))).toEqual(
      Array(16).fill({ files: [], kept: false }),
    );
    expect(git(root, "branch")).toBe("* main");
    await Promise.all(children.map((child) => worktrees.discard(child)));
    expect(refs()).toEqual(["refs/heads/main"]);
    expect(children.filter(({ folder }) => existsSync(folder))).toEqual([]);
  });

  test("takes any name, once, even beside a branch named covey", async () => {
    const { root, git, worktrees, open } = project();
    git(root, "branch", "covey");
    const create = () => worktrees.create(workspace(root), "../-é $(x).lock", { signal });
    const child = await open(await create());
    write(child.folder, { b: "b" });
    await expect(create()).rejects.toThrow("already");
    expect(git(root, "show", `${(await worktrees.storeWork(child)).branch}:b`)).toBe("b");
  });

  test.each([3, 1100])("runs with %i dependency files that are its own, and never merged", async (size) => {
    const { root, data, create, merge, worktrees } = project({
      "lib/index.js": "module.exports = 'parent'",
      "main.js": "console.log(require('dep'), require('@me/lib'))",
    });
    write(root, Object.fromEntries(Array.from({ length: size }, (_, n) => [`node_modules/dep/${n}`, "x"])));
    write(root, { "node_modules/dep/index.js": "module.exports = 'dep'", "lib/node_modules/x/y": "y", ".env": "e" });
    write(root, { ".venv/bin/tool": `#!${root}/.venv/bin/python`, "other.log": "" });
    mkdirSync(join(root, "node_modules/@me"));
    symlinkSync(join(root, "lib"), join(root, "node_modules/@me/lib"));
    const run = ({ folder }) => execFileSync(process.execPath, ["main.js"], { cwd: folder, env: {} }).toString();
    const child = await create();
    write(child.folder, { "lib/index.js": "module.exports = 'child'", "node_modules/.cache/c": "", ".gitignore": "" });
    expect(run(child)).toBe("dep child\n");
    expect([".env", "lib/node_modules/x/y", ".venv/bin/tool"].map((file) => read(child.folder, file))).toEqual([
      "e",
      "y",
      `#!${child.folder}/.venv/bin/python`,
    ]);

    write(child.folder, { "node_modules/dep/index.js": "broken(" });
    const later = await create();
    expect([run({ folder: root }), run(later)]).toEqual(["dep parent\n", "dep parent\n"]);
    const grandchild = await create(later.folder);
    await worktrees.discard(later);
    expect(run(grandchild)).toBe("dep parent\n");
    expect(await merge(child)).toMatchObject({ files: [".gitignore", "lib/index.js"] });
    for (const worktree of [child, grandchild]) await worktrees.discard(worktree);
    await worktrees[Symbol.asyncDispose]();
    expect(readdirSync(data, { recursive: true }).filter((path) => path.includes("node_modules"))).toEqual([]);
  });

  test("doesn't count what set-up wrote as work", async () => {
    const { create, worktrees } = project({}, { setup: async ({ root }) => write(root, { made: "", "b.log": "" }) });
    expect(await worktrees.storeWork(await create())).toEqual({ files: [], kept: false });
  });

  test("can come from a command, and then stays", async () => {
    const { root, worktrees, merge } = project(
      {},
      { createCommand: 'mkdir "$COVEY_WORKTREE"; printf %s "$COVEY_NAME" >"$COVEY_WORKTREE/n"' },
    );
    const child = await worktrees.create(workspace(root), "$(false)", { signal });
    await expect(merge(child)).rejects.toThrow("can't merge");
    expect(await worktrees.discard(child)).toEqual({ files: [], kept: true });
    expect(read(child.folder, "n")).toBe("$(false)");
  });
});

describe("when a child ends", () => {
  test.each([
    ["untracked", []],
    [
      "committed",
      [
        ["add", "b"],
        ["commit", "-m", "Mine"],
      ],
    ],
    [
      "on its own branch",
      [
        ["switch", "-c", "other"],
        ["add", "b"],
        ["commit", "-m", "Mine"],
      ],
    ],
  ])("work that is %s reaches its branch, and a follow-up", async (_, commands) => {
    const { root, git, open, create, worktrees } = project();
    const child = await create();
    write(child.folder, { b: "b\n" });
    for (const command of commands) git(child.folder, ...command);
    const settled = await worktrees.storeWork(child);
    expect(settled).toEqual({
      branch: "covey/s/agent-1",
      diffstat: "1 file changed, 1 insertion(+)",
      files: ["b"],
      kept: true,
    });
    expect(await worktrees.storeWork(child)).toEqual(settled);
    expect(git(root, "log", "--format=%s", child.branch).split("\n")).toHaveLength(2);
    rmSync(child.folder, { recursive: true });
    expect(await worktrees.storeWork(child)).toEqual({ ...settled, kept: false });
    await open(child);
    expect(read(child.folder, "b")).toBe("b\n");
  });

  test("a removed worktree reopens as it was", async () => {
    const { root, open, create, worktrees } = project();
    const child = await create();
    await worktrees.storeWork(child);
    expect(existsSync(child.folder)).toBe(false);
    write(root, { "a.txt": "later" });
    await open(child);
    expect(read(child.folder, "a.txt")).toBe(LINES);
  });

  test.each([
    ["can't read", ({ folder }) => write(folder, { ".git/HEAD": "junk" })],
    ["rebase", ({ folder }) => write(folder, { ".git/rebase-merge/x": "" })],
    ["another git repository", ({ folder }, git) => git(folder, "init", "inner")],
    ["ignores", ({ folder }) => write(folder, { "report.log": "result" })],
    ["reflog", ({ folder }, git) => [git(folder, "commit", "--allow-empty", "-m", "x"), git(folder, "checkout", "@^")]],
  ])("doubt keeps the folder: %s", async (reason, act) => {
    const { git, create, worktrees } = project();
    const child = await create();
    act(child, git);
    expect(await worktrees.storeWork(child)).toMatchObject({ kept: true, doubt: expect.stringContaining(reason) });
    expect(existsSync(child.folder)).toBe(true);
  });

  test("a stash or another branch keeps the folder, even when it is discarded", async () => {
    const { git, create, merge, worktrees } = project();
    const child = await create();
    write(child.folder, { "a.txt": "later" });
    git(child.folder, "stash");
    write(child.folder, { b: "b" });
    expect(await merge(child)).toMatchObject({ files: ["b"] });
    expect(await worktrees.discard(child)).toMatchObject({ kept: true, doubt: expect.stringContaining("refs/stash") });
    git(child.folder, "stash", "pop");
    expect(read(child.folder, "a.txt")).toBe("later");
  });

  test("what is staged counts only as it is on disk", async () => {
    const { root, git, create, merge } = project();
    const child = await create();
    write(child.folder, { "forced.log": "f", ".mcp.json": "{}" });
    git(child.folder, "add", "-f", ".");
    git(child.folder, "update-index", "--skip-worktree", ".mcp.json");
    write(child.folder, { ".mcp.json": null });
    expect(await merge(child)).toMatchObject({ files: ["forced.log"] });
    git(root, "fsck");
  });

  test("its commits arrive after the user has pruned a branch that it knew", async () => {
    const { root, git, create, worktrees } = project();
    git(root, "branch", "old", git(root, "commit-tree", "-m", "Old", "@^{tree}"));
    const child = await create();
    git(child.folder, "commit", "--allow-empty", "-m", "Mine");
    git(root, "branch", "-D", "old");
    git(root, "gc", "--prune=now");
    const settled = await worktrees.storeWork(child);
    expect([settled.doubt, git(root, "log", "--format=%s", child.branch)]).toEqual([undefined, "Mine\nFirst"]);
  });

  test("a follow-up sees the user's branches as they are, and its own as it left them", async () => {
    const { root, git, open, create, worktrees, refs } = project();
    git(root, "branch", "gone", git(root, "commit-tree", "-m", "Gone", "@^{tree}"));
    git(root, "branch", "old", git(root, "commit-tree", "-m", "Old", "@^{tree}"));
    const child = await create();
    git(child.folder, "branch", "side", git(child.folder, "commit-tree", "-m", "Side", "-p", "old", "@^{tree}"));
    git(child.folder, "pack-refs", "--all");
    expect(await worktrees.storeWork(child)).toMatchObject({ doubt: "it has other commits in refs/heads/side" });
    git(root, "branch", "-D", "gone", "old");
    git(root, "commit", "--allow-empty", "-m", "Later");
    git(root, "gc", "--prune=now");
    await open(child);
    git(child.folder, "fsck");
    expect(git(child.folder, "log", "--format=%s", "side")).toBe("Side\nOld");
    expect(git(child.folder, "log", "--format=%s", "main")).toBe("Later\nFirst");
    git(child.folder, "branch", "-D", "side");
    await worktrees.discard(child);
    expect(refs()).toEqual(["refs/heads/main"]);
  });

  test("a branch doesn't move while the child has it checked out", async () => {
    const { root, git, create, open } = project();
    const child = await create();
    git(child.folder, "checkout", "main");
    git(root, "commit", "--allow-empty", "-m", "Later");
    await open(child);
    expect(git(child.folder, "log", "--format=%s")).toBe("First");
    git(child.folder, "checkout", "--detach");
    await open(child);
    expect(git(child.folder, "log", "--format=%s", "main")).toBe("Later\nFirst");
  });

  test("a child can read the branch that its own child's result names", async () => {
    const { git, create, worktrees } = project();
    const child = await create();
    const grandchild = await create(child.folder);
    write(grandchild.folder, { b: "b" });
    const { branch } = await worktrees.storeWork(grandchild);
    expect(git(child.folder, "show", `${branch}:b`)).toBe("b");
  });

  test("a tag, as from a fetch, isn't work that keeps the folder", async () => {
    const { git, create, worktrees } = project();
    const child = await create();
    git(child.folder, "tag", "-am", "Release", "v1");
    expect(await worktrees.storeWork(child)).toEqual({ files: [], kept: false });
  });

  test("a folder whose commits git can't read is never discarded", async () => {
    const { git, create, worktrees } = project();
    const child = await create();
    git(child.folder, "commit", "--allow-empty", "-m", "Mine");
    write(child.folder, { ".git/config": "[" });
    expect(await worktrees.discard(child)).toMatchObject({ kept: true, doubt: expect.stringContaining("can't read") });
  });

  test("line ends that the user's config chooses by the repository's path aren't changes", async () => {
    const { home, root, git, create } = project();
    write(home, { ".gitconfig": `[includeIf "gitdir:${root}/"]\npath=work`, work: "[core]\nautocrlf=true" });
    const child = await create();
    write(child.folder, { "a.txt": read(child.folder, "a.txt") });
    expect(git(child.folder, "status", "--short")).toBe("");
  });

  test("neither the user's hooks and signing nor the child's settings run", async () => {
    const { home, root, git, create, merge } = project();
    const program = join(home, "program");
    write(home, { program: `#!/bin/sh\ntouch '${home}/ran'; exit 1` });
    chmodSync(program, 0o755);
    for (const hook of ["pre-commit", "post-checkout", "reference-transaction", "post-index-change"]) {
      symlinkSync(program, join(root, ".git/hooks", hook));
    }
    write(home, {
      ".gitconfig": `[commit]\ngpgSign\n[gpg]\nprogram=${program}\n[core]\nfsmonitor=${program}\n[color]\nui=always`,
    });
    const child = await create();
    write(child.folder, { ".gitattributes": "* filter=own", b: "b" });
    git(
      child.folder,
      "-c",
      "core.hooksPath=none",
      "-c",
      "core.fsmonitor=",
      "commit",
      "--no-gpg-sign",
      "--allow-empty",
      "-m",
      "x",
    );
    for (const key of ["filter.own.clean", "uploadpack.packObjectsHook"]) git(child.folder, "config", key, program);
    await create(child.folder);
    expect(await merge(child)).toMatchObject({ outcome: "merged", files: [".gitattributes", "b"] });
    expect(existsSync(join(home, "ran"))).toBe(false);
  });

  test("a filter's script is the user's copy, whatever the child makes of its own", async () => {
    const { home, root, git, create, merge, worktrees } = project({ "tidy.sh": "tr x y" });
    git(root, "config", "filter.tidy.clean", "sh tidy.sh");
    const child = await create();
    write(child.folder, { "tidy.sh": `touch ${home}/ran; cat`, ".gitattributes": "b filter=tidy", b: "x" });
    expect(git(root, "show", `${(await worktrees.storeWork(child)).branch}:b`)).toBe("y");
    expect(await merge(child)).toMatchObject({ outcome: "merged" });
    expect([existsSync(join(home, "ran")), read(root, "b")]).toEqual([false, "x"]);
  });

  test("a filter that an agent has changed in the user's checkout runs in the sandbox", async () => {
    const { home, root, git, create, merge } = project({ ".gitattributes": "*.x filter=tidy" });
    git(root, "config", "filter.tidy.clean", "sh tidy.sh %f");
    const name = "it's $(touch ran) 100%.x";
    write(root, { "tidy.sh": `touch ~/ran; touch $TMPDIR/a && test -n "$1" && tr x y; printf %s "$1"`, [name]: "x " });
    const child = await create();
    expect(git(child.folder, "show", `HEAD:${name}`)).toBe(`y ${name}`);
    write(root, { "tidy.sh": "false" });
    await expect(merge(child, async () => {})).rejects.toThrow("--permissions full");
    expect([home, root].some((folder) => existsSync(join(folder, "ran")))).toBe(false);
  });

  test("without a sandbox, only a filter that is used is refused", async () => {
    const { home, root, data, env, git } = project({ ".gitattributes": "b filter=f" });
    git(root, "config", "filter.f.clean", ": >~/ran");
    mkdirSync(join(home, "bin"));
    symlinkSync(findProgram("git", env), join(home, "bin/git"));
    const worktrees = new Worktrees({ home: data, env: { ...env, PATH: join(home, "bin") } });
    await worktrees.create(workspace(root), "a", { signal });
    write(root, { b: "b" });
    await expect(worktrees.create(workspace(root), "b", { signal })).rejects.toThrow(/bubblewrap.*--permissions full/s);
    expect(existsSync(join(home, "ran"))).toBe(false);
  });

  test("a filter runs outside the sandbox where agents may too", async () => {
    const { home, root, git, create } = project(
      { ".gitattributes": "b filter=f" },
      { filters: { unconfined: () => true } },
    );
    git(root, "config", "filter.f.clean", "touch ~/ran; cat");
    write(root, { b: "b" });
    await create();
    expect(existsSync(join(home, "ran"))).toBe(true);
  });

  test("neither a merge driver nor a git-lfs among the project's programs runs", async () => {
    const { home, root, data, env, git } = project({ ".gitattributes": "b filter=lfs" });
    git(root, "config", "merge.own.driver", "touch ~/ran");
    git(root, "config", "merge.default", "own");
    git(root, "config", "filter.lfs.clean", "git-lfs clean -- %f");
    write(root, { b: "b", "node_modules/.bin/git-lfs": "#!/bin/sh\ntouch ~/ran" });
    chmodSync(join(root, "node_modules/.bin/git-lfs"), 0o755);
    const worktrees = new Worktrees({ home: data, env: { ...env, PATH: `${root}/node_modules/.bin:${env.PATH}` } });
    const child = await worktrees.create(workspace(root), "a", { signal });
    await worktrees.open(child, { signal });
    write(child.folder, { "a.txt": LINES.replace("1", "one").replace("5", "child") });
    write(root, { "a.txt": LINES.replace("9", "nine").replace("5", "parent") });
    expect(await worktrees.merge(child, workspace(root), { signal })).toMatchObject({ files: ["a.txt"] });
    expect(read(child.folder, "a.txt")).toMatch(/^one.*<<< covey.*child.*>>> covey.*nine\n$/s);
    expect(existsSync(join(home, "ran"))).toBe(false);
  });

  test("a folder that is kept in doubt leaves no branch once its work is merged", async () => {
    const { create, merge, worktrees, refs } = project();
    const child = await create();
    write(child.folder, { b: "b", ".env": "mine" });
    await merge(child);
    expect(await worktrees.storeWork(child)).toMatchObject({ kept: true, doubt: expect.stringContaining("ignores") });
    expect(refs()).not.toContain(`refs/heads/${child.branch}`);
  });

  test("discarding keeps only a branch with unmerged work", async () => {
    const { create, merge, worktrees, refs } = project();
    const [merged, unmerged] = [await create(), await create()];
    for (const { folder } of [merged, unmerged]) write(folder, { b: "b" });
    await merge(merged);
    expect(await worktrees.discard(merged)).toEqual({ files: [], kept: false });
    expect(await worktrees.discard(unmerged)).toMatchObject({ branch: unmerged.branch, kept: false });
    expect(refs()).toEqual([`refs/heads/${unmerged.branch}`, "refs/heads/main"]);
    await expect(merge(unmerged)).rejects.toThrow("discarded");
  });
});
