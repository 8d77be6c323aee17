import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LINES, project, read, signal, workspace, write } from "./git-fixture.ts";

const edit = (folder, from, to) => write(folder, { "a.txt": read(folder, "a.txt").replace(from, to) });

test("parallel edits become one uncommitted result, each checked with those before it", async () => {
  const { root, git, create, merge } = project();
  const children = await Promise.all([create(), create()]);
  edit(children[0].folder, "1", "one");
  edit(children[1].folder, "9", "nine");
  edit(root, "5", "five");
  const index = readFileSync(join(root, ".git/index"));
  const seen = [];
  await Promise.all(children.map((child) => merge(child, async () => void seen.push(read(child.folder, "a.txt")))));
  expect(read(root, "a.txt")).toBe("one\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
  expect(seen).toEqual([expect.stringContaining("five"), read(root, "a.txt")]);
  expect(readFileSync(join(root, ".git/index"))).toEqual(index);
  expect(git(root, "status", "--porcelain")).toBe(" M a.txt");
});

test("every kind of change arrives, and can be undone", async () => {
  const { root, git, create, merge, undo } = project({ gone: "g", file: "f", "folder/x": "x", run: "r", link: "l" });
  const child = await create();
  const odd = ' -*"é\n:(x)';
  const bytes = (folder) =>
    Buffer.concat([Buffer.from(`${folder}/n`), Buffer.from(process.platform === "linux" ? [0xff] : [])]);
  write(child.folder, { gone: null, file: null, folder: null, link: null, "a.txt": null, moved: LINES, [odd]: "odd" });
  write(child.folder, { "file/y": "y", folder: "now a file" });
  writeFileSync(bytes(child.folder), Buffer.from([0, 255]));
  chmodSync(join(child.folder, "run"), 0o755);
  symlinkSync("run", join(child.folder, "link"));
  chmodSync(join(root, "run"), 0o600);
  edit(root, "5", "five");
  expect(await merge(child)).toMatchObject({ outcome: "merged", files: expect.arrayContaining([odd]) });
  expect(["file/y", "folder", odd, "moved"].map((file) => read(root, file))).toEqual([
    "y",
    "now a file",
    "odd",
    LINES.replace("5", "five"),
  ]);
  expect([...readFileSync(bytes(root))]).toEqual([0, 255]);
  expect([readlinkSync(join(root, "link")), statSync(join(root, "run")).mode & 0o777]).toEqual(["run", 0o700]);
  expect(["gone", "a.txt"].some((file) => existsSync(join(root, file)))).toBe(false);
  await undo(child);
  expect(git(root, "status", "--porcelain")).toBe(" M a.txt");
});

test("markers stay a conflict until the child has edited them all away", async () => {
  const { root, create, merge, worktrees } = project({ "a.txt": `Title\n=======\n${LINES}` });
  const child = await create();
  edit(child.folder, "5", "child");
  edit(root, "5", "parent");
  const conflict = { outcome: "conflict", files: ["a.txt"] };
  expect(await merge(child)).toMatchObject(conflict);
  expect(read(child.folder, "a.txt")).toMatch(/<<<<<<< .*child\nchild\n=======\nparent\n>>>>>>> .*parent\n/);
  await worktrees.storeWork(child);
  expect(await merge(child)).toMatchObject(conflict);
  edit(child.folder, /^[<>].*\n/gm, "");
  edit(child.folder, "Title", "Title\n=======");
  expect(await merge(child)).toMatchObject(conflict);
  write(child.folder, { "a.txt": `Title\n=======\n${LINES.replace("5", "child\n=======\nparent")}` });
  expect(await merge(child)).toMatchObject(conflict);
  expect(read(root, "a.txt")).not.toContain("child");
  edit(child.folder, "child\n=======\nparent", "both");
  expect(await merge(child)).toMatchObject({ outcome: "merged" });
  expect(read(root, "a.txt")).toBe(`Title\n=======\n${LINES.replace("5", "both")}`);
});

test("conflicts that can't have markers last until their notes are emptied", async () => {
  const { root, git, create, merge } = project({ image: "\0a" });
  const child = await create();
  write(child.folder, { image: "\0child", "a.txt": "changed", swap: "file" });
  write(root, { image: "\0parent", "a.txt": null, "swap/x": "x" });
  const conflict = await merge(child);
  expect(conflict).toMatchObject({ outcome: "conflict", files: ["a.txt", "image", expect.stringContaining("swap~")] });
  expect(await merge(child)).toEqual(conflict);
  expect(read(child.folder, "a.txt.covey-conflict")).toContain("modify/delete");
  for (const file of conflict.files) write(child.folder, { [`${file}.covey-conflict`]: "" });
  write(child.folder, { [conflict.files[2]]: "" });
  expect(await merge(child)).toMatchObject({ outcome: "merged", files: ["a.txt", "image"] });
  expect(git(root, "status", "--porcelain")).toBe(" M a.txt\n M image\n?? swap/");
});

test("a failed check changes nothing, and what a check writes is never merged", async () => {
  const { root, create, merge } = project();
  const child = await create();
  write(child.folder, { b: "b" });
  const failing = async () => write(child.folder, { junk: "", b: "spoilt" }) ?? "2 failed";
  expect(await merge(child, failing)).toEqual({ outcome: "check_failed", output: "2 failed" });
  expect(existsSync(join(root, "b"))).toBe(false);
  expect(await merge(child)).toMatchObject({ files: ["b"] });
  expect(read(root, "b")).toBe("b");
});

test("an edit during the check repeats the merge, but not for ever", async () => {
  const { root, create, merge } = project();
  const child = await create();
  edit(child.folder, "1", "one");
  await expect(merge(child, async () => edit(root, "9", "99"))).rejects.toThrow("5 attempts");
  let checks = 0;
  await merge(child, async () => void (checks++ || edit(root, "5", "five")));
  expect([checks, read(root, "a.txt")]).toEqual([2, "one\n2\n3\n4\nfive\n6\n7\n8\n999999\n"]);
});

test.each([
  [{ "x.log": "mine" }, "x.log"],
  [{ "x.log": "mine" }, "x.log/inner"],
  [{ "d/x.log": "mine" }, "d"],
])("the parent's ignored %j isn't overwritten by %s", async (own, path) => {
  const { root, create, merge } = project();
  const child = await create();
  write(root, own);
  write(child.folder, { ".gitignore": "", [path]: "child" });
  await expect(merge(child)).rejects.toThrow(`in the way of ${path}`);
  expect([read(root, Object.keys(own)[0]), read(root, ".gitignore")]).toEqual(["mine", expect.stringContaining("log")]);
});

test("a later merge starts from the last, and undo and redo keep other edits", async () => {
  const { root, git, create, merge, undo, worktrees } = project();
  const child = await create();
  edit(child.folder, "1", "one");
  const first = await merge(child);
  expect(await merge(child)).toEqual({ ...first, already: true });
  expect(await worktrees.storeWork(child)).toEqual({ files: [], kept: false });
  expect(git(root, "branch")).toBe("* main");
  edit(root, "one", "uno");
  await worktrees.open(child, { signal });
  edit(child.folder, "9", "nine");
  await merge(child);
  await worktrees.storeWork(child);
  edit(root, "nine", "neun");
  await expect(undo(child)).rejects.toThrow("later edits to a.txt");
  edit(root, "neun", "nine");
  edit(root, "5", "five");
  expect(await undo(child)).toMatchObject({ files: ["a.txt"] });
  expect(read(root, "a.txt")).toBe("uno\n2\n3\n4\nfive\n6\n7\n8\n9\n");
  await expect(undo(child)).rejects.toThrow("no merge to undo");
  await merge(child);
  expect(read(root, "a.txt")).toBe("uno\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
});

test("work climbs from a grandchild to a user's linked worktree", async () => {
  const { home, root, git, create, worktrees } = project();
  const linked = join(home, "linked");
  git(root, "worktree", "add", linked);
  const child = await create(linked);
  edit(child.folder, "1", "one");
  const grandchild = await create(child.folder);
  edit(grandchild.folder, "one", "uno");
  await worktrees.merge(grandchild, child.workspace, { signal });
  await worktrees.merge(child, workspace(linked), { signal });
  expect([read(linked, "a.txt"), read(root, "a.txt")]).toEqual([LINES.replace("1", "uno"), LINES]);
});

test("a user's commit on the kept branch is merged too", async () => {
  const { root, git, create, merge, worktrees } = project();
  const child = await create();
  edit(child.folder, "1", "one");
  await worktrees.storeWork(child);
  git(root, "switch", child.branch);
  edit(root, "9", "nine");
  git(root, "commit", "-am", "Polish");
  git(root, "switch", "main");
  await merge(child);
  expect(read(root, "a.txt")).toBe(LINES.replace("1", "one").replace("9", "nine"));
});

test.each(["true", "input", "false"])("files keep their line endings with autocrlf %s", async (setting) => {
  const { home, root, create, merge } = project();
  write(home, { ".gitconfig": `[core]\nautocrlf=${setting}\nsafecrlf=true` });
  write(root, { dos: "a\r\nb\r\n" });
  const child = await create();
  edit(child.folder, "1", "one");
  write(child.folder, { dos: read(child.folder, "dos").replace("a", "z") });
  await merge(child);
  expect([read(root, "a.txt"), read(root, "dos")]).toEqual([LINES.replace("1", "one"), "z\r\nb\r\n"]);
});

test.each(["child", "parent"])("a process killed while it writes the %s's files loses nothing", async (side) => {
  const { root, data, env, git, create, merge, undo, worktrees } = project();
  const child = await create();
  write(child.folder, { c1: "1", c2: "2", c3: "3" });
  write(root, { p1: "1", p2: "2", p3: "3" });
  await worktrees.close(child, () => false);
  const script = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const { child, into, folder, victim } = JSON.parse(process.argv[1]);
    const rename = fs.renameSync;
    fs.renameSync = (from, to) => (String(to) === victim ? process.kill(process.pid, "SIGKILL") : rename(from, to));
    syncBuiltinESMExports();
    const { Worktrees } = await import("${new URL("../../src/extensions/worktrees/worktrees.ts", import.meta.url)}");
    await new Worktrees({ home: folder, env: process.env }).merge(child, into, { signal: new AbortController().signal, check: async () => {} });`;
  const victim = side === "child" ? join(child.folder, "p2") : join(root, "c2");
  const input = JSON.stringify({ child, into: workspace(root), folder: data, victim });
  expect(spawnSync(process.execPath, ["--input-type=module", "-e", script, input], { env }).signal).toBe("SIGKILL");
  expect(await merge(child)).toEqual({ outcome: "merged", files: ["c1", "c2", "c3"], diffstat: expect.any(String) });
  expect(readdirSync(root).sort().join(" ")).toBe(".git .gitignore a.txt c1 c2 c3 p1 p2 p3");
  await undo(child);
  expect(git(root, "status", "--porcelain")).toBe("?? p1\n?? p2\n?? p3");
});

test.each([
  ["sparse", ["sparse-checkout", "set", "--sparse-index", "in"]],
  ["split", ["config", "core.splitIndex", "true"]],
])("a %s checkout loses no file", async (_, command) => {
  const { root, git, create, merge } = project({ "in/a": "a", "out/b": "b", "out/c": "c" });
  git(root, ...command);
  write(root, { "in/a": "parent" });
  git(root, "add", "in");
  const child = await create();
  expect(read(child.folder, "in/a")).toBe("parent");
  expect(existsSync(join(child.folder, "out"))).toBe(existsSync(join(root, "out")));
  expect(git(child.folder, "status", "--porcelain")).toBe("");
  write(child.folder, { "out/b": "child" });
  expect(await merge(child)).toMatchObject({ files: ["out/b"] });
  expect(git(root, "status", "--porcelain")).toBe("M  in/a\n M out/b");
});

test("a submodule is left alone", async () => {
  const { root, git, create, merge, worktrees } = project();
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", project().root, "module");
  const child = await create();
  write(child.folder, { b: "b" });
  expect(await merge(child)).toMatchObject({ files: ["b"] });
  write(child.folder, { "module/new": "work" });
  expect(await worktrees.storeWork(child)).toMatchObject({ kept: true, doubt: expect.stringContaining("submodule") });
});
