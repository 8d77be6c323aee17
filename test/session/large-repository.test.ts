/** In a repository of this size, worktrees share one copy of the files that they haven't changed. */
import { execFileSync } from "node:child_process";
import { existsSync, globSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, latch, repository, simpleTool, spawn, start, writeFiles } from "../kit.ts";

const bash = (command) => [call("bash", { command })];
const echo = ({ last }) => last;
const MERGING = { message: "go", isolation: "worktree", merge: true };
const BULK = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`bulk/${n % 5}/${n}`, ""]));

function large() {
  const files = { "src/a": "a\n", "src/b": "b\n", "lib/x/c": "c\n", "lib/d": "d\n", "old/e": "e\n", "doc/f": "f\n" };
  return repository({ ...BULK, ...files, ".gitignore": "*.log\n" });
}

const status = (places) =>
  git(places, "status", "--porcelain", "-uall")
    .split("\n")
    .map((line) => line.trim());
const folderOf = (session, child) => session.state.agents.get(child.path).spec.worktree.folder;

test("a child sees its parent's files as they were at the spawn, with no copy of its own, and every change merges", async () => {
  const [places, working] = [large(), latch()];
  const change =
    "echo more >> src/a; rm src/b; rm -r lib old; mkdir lib; echo new > lib/new; chmod 700 doc; chmod +x bulk/0/0";
  const { session } = await start(
    { "*": [bash(change), () => working.pass([...bash("cat doc/*"), call("grep", { pattern: "^[a-z]$" })]), echo] },
    { places, tools: codingTools() },
  );
  const child = session.spawn({ ...MERGING, check: "grep later doc/f && test ! -e lib/d" });
  await working.reached;
  expect(existsSync(join(folderOf(session, child), "bulk/1"))).toBe(false);
  writeFiles(places.cwd, { "doc/f": "later\n", "doc/g": "g\n" });
  working.open();
  const result = await child.wait();
  expect(result.text).toBe("f\ndoc/f:1:f\nsrc/a:1:a");
  expect(result.merged).toBe(true);
  expect(status(places)).toEqual([
    ...["M bulk/0/0", "M doc/f", "D lib/d", "D lib/x/c", "D old/e", "M src/a", "D src/b"],
    ...["?? doc/g", "?? lib/new"],
  ]);
});

test("the shared copy is made while the first child's model thinks, and goes with the session", async () => {
  const [places, thinking] = [large(), latch()];
  const { session } = await start({ "*": [() => thinking.pass("done")] }, { places, tools: codingTools() });
  const child = session.spawn(MERGING);
  await thinking.reached;
  const copies = () => globSync("spare/*/*/bulk", { cwd: places.home });
  await expect.poll(copies, { timeout: 30_000 }).toHaveLength(1);
  expect(existsSync(folderOf(session, child))).toBe(false);
  thinking.open();
  await child.wait();
  await session.close();
  expect(copies()).toEqual([]);
});

test("a later child sees what the parent has changed and deleted since the shared copy was made", async () => {
  const places = large();
  const { session } = await start(
    { "*": [bash("cat src/* lib/d; ls -d old; git status --short"), echo] },
    { places, tools: codingTools() },
  );
  await session.spawn(MERGING).wait();
  writeFiles(places.cwd, { "src/a": "changed\n" });
  for (const path of ["src/b", "old"]) rmSync(join(places.cwd, path), { recursive: true });
  const { text, files } = await session.spawn(MERGING).wait();
  expect(text).toMatch(/^changed\nd\nls: .*No such file or directory$/);
  expect(files).toEqual([]);
});

test.each([
  ["git mv", [bash("echo kept > /tmp/note; rm lib/d"), bash("git mv src moved && cat /tmp/note && ls lib")]],
  [
    "a script, on its second try",
    [
      bash('echo kept > /tmp/note; rm lib/d; perl -e \'eval "re"."name q(src), q(moved) or print \\$!"\''),
      bash('perl -e \'eval "re"."name q(src), q(moved) or print \\$!"\'; cat /tmp/note; ls lib'),
    ],
  ],
])("a folder can be renamed by %s", async (_, steps) => {
  const places = large();
  const { session } = await start({ "*": [...steps, echo] }, { places, tools: codingTools() });
  expect((await session.spawn(MERGING).wait()).text).toBe("kept\nx");
  expect(status(places)).toEqual(["D lib/d", "D src/a", "D src/b", "?? moved/a", "?? moved/b"]);
});

test("a host's tool, and a host that has the result, find every file in the folder", async () => {
  const places = large();
  const look = simpleTool("look", (_, { workspace }) => readFileSync(join(workspace.root, "src/b"), "utf8"));
  const { session } = await start(
    { "/root/looks": [[call("look", {})], echo], "*": [bash("rm src/b"), "done"] },
    { places, tools: [...codingTools(), look] },
  );
  expect((await session.spawn({ ...MERGING, name: "looks" }).wait()).text).toBe("b");
  const { worktree } = await session.spawn({ message: "go", isolation: "worktree" }).wait();
  expect(readdirSync(join(worktree, "src"))).toEqual(["a"]);
});

test.each(["workspace", "full"])("unmerged work outlasts its session, and goes on in %s mode", async (permissions) => {
  const places = large();
  const script = {
    "/root": [[spawn("a", { isolation: "worktree", run_in_background: false })], "end"],
    "*": [
      bash("rm -r lib src/b; mkdir lib; echo new > lib/new"),
      "done",
      bash("cat lib/* src/* doc/* old/*; git status -s"),
      echo,
    ],
  };
  const first = await start(script, { places, tools: codingTools() });
  await first.session.run("go");
  const folder = folderOf(first.session, { path: "/root/a" });
  await first.session.close();
  expect(execFileSync("git", ["status", "--short"], { ...places, cwd: folder, encoding: "utf8" })).toBe("");

  writeFiles(places.cwd, { "doc/f": "later\n", "doc/g": "g\n" });
  const { session } = await start(script, { places, tools: codingTools(), resume: first.session.id, permissions });
  const child = session.agent("a");
  await child.followUp("look");
  expect((await child.wait()).text).toBe("new\na\nf\ne");
  await child.merge();
  expect(status(places)).toEqual(["M doc/f", "D lib/d", "D lib/x/c", "D src/b", "?? doc/g", "?? lib/new"]);
});
