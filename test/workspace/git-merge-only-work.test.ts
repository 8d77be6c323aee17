import { appendFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { LINES, project, read, signal, workspace, write } from "./git-fixture.ts";

const edit = (folder, from, to) => write(folder, { "a.txt": read(folder, "a.txt").replace(from, to) });

describe("lines that set-up wrote into a tracked file", () => {
  const setup = async ({ root }) => {
    if (!read(root, "a.txt").includes("set-up")) appendFileSync(join(root, "a.txt"), "set-up\n");
  };

  test("stay for the check, and reach neither the branch nor the parent", async () => {
    const { root, git, create, merge, worktrees } = project({}, { setup });
    const child = await create();
    edit(child.folder, "1", "one");
    git(root, "gc", "--prune=now");
    expect(git(root, "show", `${(await worktrees.storeWork(child)).branch}:a.txt`)).not.toContain("set-up");
    const check = async () => {
      expect(read(child.folder, "a.txt")).toBe(`${LINES.replace("1", "one")}set-up\n`);
      edit(child.folder, "5", "check");
    };
    expect(await merge(child, check)).toMatchObject({ outcome: "merged", files: ["a.txt"] });
    edit(child.folder, "3", "three");
    await merge(child);
    expect(read(root, "a.txt")).toBe(LINES.replace("1", "one").replace("3", "three"));
  });

  test("make way for the parent's edits, and don't take the same lines from the parent", async () => {
    const { root, create, merge } = project({}, { setup });
    const child = await create();
    edit(child.folder, "1", "one");
    await setup({ root });
    await merge(child);
    edit(child.folder, "3", "three");
    await merge(child);
    expect(read(root, "a.txt")).toBe(`${LINES.replace("1", "one").replace("3", "three")}set-up\n`);
  });

  test("don't arrive by way of a grandchild", async () => {
    const { root, create, merge, worktrees } = project({}, { setup });
    const child = await create();
    const grandchild = await create(child.folder);
    edit(grandchild.folder, "1", "one");
    await worktrees.merge(grandchild, workspace(child.folder), { signal });
    await merge(child);
    expect(read(root, "a.txt")).toBe(LINES.replace("1", "one"));
  });

  test("are a conflict for the child to settle where they touch its own", async () => {
    const { root, create, merge } = project({}, { setup });
    const child = await create();
    edit(child.folder, "set-up", "set-up and child");
    const conflict = { outcome: "conflict", files: ["a.txt"], cause: "set-up" };
    expect([await merge(child), await merge(child)]).toMatchObject([conflict, conflict]);
    expect(read(root, "a.txt")).toBe(LINES);
    write(child.folder, { "a.txt": `${LINES}child\n` });
    await merge(child);
    expect(read(root, "a.txt")).toBe(`${LINES}child\n`);
  });
});

describe("an empty folder", () => {
  const make = (top, ...paths) => paths.map((path) => mkdirSync(join(top, path), { recursive: true }));
  const found = (top, ...paths) => paths.filter((path) => existsSync(join(top, path)));

  test("arrives, unless git ignores it or the check made it", async () => {
    const { root, create, merge } = project();
    const child = await create();
    make(child.folder, "logs", "var/run", "old.log/inner");
    write(child.folder, { "new/b": "b", "kept/a.log": "" });
    const check = async () => {
      make(child.folder, "checked");
      write(child.folder, { "logs/out": "" });
    };
    expect(await merge(child, async () => (await check()) ?? "no")).toMatchObject({ outcome: "check_failed" });
    expect((await merge(child, check)).files.toSorted()).toEqual(["kept/", "logs/", "new/b", "var/run/"]);
    expect(found(root, "logs", "logs/out", "var/run", "old.log", "checked")).toEqual(["logs", "var/run"]);
  });

  test("doesn't arrive if it is a tool's own, whatever its name", async () => {
    const { create, merge } = project();
    const child = await create();
    make(child.folder, "coverage");
    write(child.folder, { "env/.gitignore": "*", "env/bin/tool": "", "__pycache__/a.log": "" });
    expect(await merge(child)).toMatchObject({ files: ["coverage/"] });
  });

  test("stays if the child deleted only its files", async () => {
    const { root, create, merge } = project({ "logs/old": "", "gone/old": "" });
    const child = await create();
    write(child.folder, { "logs/old": null, gone: null });
    await merge(child);
    expect(found(root, "logs", "logs/old", "gone")).toEqual(["logs"]);
  });

  test("is work by itself, and arrives only once", async () => {
    const { root, create, merge, worktrees } = project();
    const child = await create();
    make(child.folder, "logs");
    expect(await worktrees.storeWork(child)).toMatchObject({ kept: true, doubt: expect.stringContaining("logs/") });
    expect(await merge(child)).toMatchObject({ outcome: "merged", files: ["logs/"] });
    rmSync(join(root, "logs"), { recursive: true });
    write(child.folder, { b: "b" });
    expect(await merge(child)).toMatchObject({ files: ["b"] });
    expect(await worktrees.storeWork(child)).toEqual({ files: [], kept: false });
  });

  test("goes with an undo if it is still empty, and comes with the next merge", async () => {
    const { root, create, merge, undo, worktrees } = project();
    const child = await create();
    make(child.folder, "new/logs", "used", "shared");
    make(root, "shared");
    write(child.folder, { "new/b": "b" });
    await merge(child);
    await worktrees.storeWork(child);
    write(root, { "used/mine": "" });
    await undo(child);
    expect(found(root, "new", "used/mine", "shared")).toEqual(["used/mine", "shared"]);
    await merge(child, async () => (existsSync(join(child.folder, "new/logs")) ? undefined : "no logs"));
    expect(found(root, "new/logs")).toEqual(["new/logs"]);
  });
});

test.each([3, 600])("the work's tree is the one that git would write, with changes in %i folders", async (count) => {
  const many = (content) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`many/${n}/f`, content]));
  const { root, git, create, worktrees } = project({
    ...many("old"),
    ...Object.fromEntries(
      ["a/b/c/gone", "a/b.txt", "a-b", "file", "folder/x/y", "[a]/*", "other/z"].map((f) => [f, f]),
    ),
  });
  const child = await create();
  write(child.folder, { "a/b": null, file: null, folder: null });
  write(child.folder, { ...many("new"), "file/x/y": "y", folder: "f", "[a]/new\n": "", "é/ü": "" });
  const { branch } = await worktrees.storeWork(child);
  git(child.folder, "add", "-A");
  expect(git(root, "rev-parse", `${branch}^{tree}`)).toBe(git(child.folder, "write-tree"));
});
