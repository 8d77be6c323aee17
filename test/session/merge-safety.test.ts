import { appendFileSync, chmodSync, existsSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, manualClock } from "../../src/testing/index.ts";
import { git, latch, next, repository, spawn, writeFiles } from "../kit.ts";
import { bash, MERGED, open, PACKAGES } from "./worktree-kit.ts";

const at = (session, moment) => next(session, ({ type, step }) => (step ?? type) === moment);

test.each(["combining", "checking", "applying"])(
  "a file that the user saves during %s keeps both edits",
  async (step) => {
    const { session, places, child, read } = await open({ places: repository({ f: "1\n2\n3\n4\n5\n" }) });
    at(session, step).then(() => appendFileSync(join(places.cwd, "f"), "user\n"));
    await child("a", "{ echo child; cat f; } > g; mv g f", { check: "true" }).wait();
    expect(read("f")).toBe("child\n1\n2\n3\n4\n5\nuser\n");
  },
);

test.each([
  ["applying", [undefined, true]],
  ["merged", [true]],
])("a node that times out at %s merges once, and its results say which attempt did", async (moment, merged) => {
  const nodes = { a: { prompt: "$ echo child >> f", ...MERGED, timeout: 5, retries: 1 } };
  const places = repository({ f: "first\n", "flow.yaml": JSON.stringify({ nodes }) });
  const clock = manualClock();
  const { session, read } = await open({ places, clock });
  at(session, moment).then(() => clock.advance(5000));
  await session.runWorkflow("flow.yaml");
  const results = await Promise.all(
    session
      .agents()
      .slice(1)
      .map((agent) => agent.wait()),
  );
  expect(results.map((result) => result.merged)).toEqual(merged);
  expect(read("f")).toBe("first\nchild\n");
});

test("a branch that the user has checked out and committed to outlasts its merge", async () => {
  const { places, child, read } = await open();
  const a = child("a", "echo child >> f", { merge: false });
  const { branch } = await a.wait();
  const other = { ...places, cwd: join(places.cwd, "../other") };
  git(places, "worktree", "add", "-q", other.cwd, branch);
  writeFiles(other.cwd, { mine: "mine" });
  git(other, "add", "-A");
  git(other, "commit", "-qm", "Mine");
  await a.merge();
  expect(read("mine")).toBe("mine");
  expect(git(places, "log", "-1", "--format=%s", branch)).toBe("Mine");
});

function startRebase(places) {
  git(places, "commit", "-qm", "Second", "--allow-empty");
  git(places, "-c", "sequence.editor=echo break >", "rebase", "-qi", "--autostash", "HEAD~");
}

test("work that ends during the user's rebase is kept, and merges after the abort", async () => {
  const { places, child, read } = await open();
  startRebase(places);
  const a = child("a", "echo child >> f");
  expect((await a.wait()).error).toContain("rebase is in progress");
  git(places, "rebase", "--abort");
  await a.merge();
  expect(read("f")).toBe("first\nchild\n");
});

test("an undo is refused while a rebase has the merged work put aside", async () => {
  const { places, child } = await open();
  const a = child("a", "echo child >> f");
  await a.wait();
  startRebase(places);
  await expect(a.undoMerge()).rejects.toThrow("rebase is in progress");
});

test("merged work that the user has discarded is merged again", async () => {
  const { places, child, read } = await open();
  const a = child("a", "echo child >> f");
  await a.wait();
  git(places, "checkout", "-q", ".");
  expect(await a.merge()).not.toHaveProperty("already");
  expect(read("f")).toBe("first\nchild\n");
});

test("a follow-up's edit during the check of a merge isn't taken for the check's", async () => {
  const { places, child, read } = await open();
  const began = join(places.cwd, "../began");
  const a = child("a", "echo one >> f", { merge: false });
  await a.wait();
  const merging = a.merge({ check: `touch ${began}; sleep 0.5` });
  await expect.poll(() => existsSync(began), { timeout: 30_000 }).toBe(true);
  await a.followUp("$ echo two >> f");
  await Promise.all([merging, a.wait()]);
  await a.merge();
  expect(read("f")).toBe("first\none\ntwo\n");
});

test("with core.fileMode off, files keep the modes that the user and the child gave them", async () => {
  const { places, child } = await open({ places: repository({ users: "", childs: "" }) });
  git(places, "config", "core.fileMode", "false");
  chmodSync(join(places.cwd, "users"), 0o755);
  await child("a", "echo x >> users; chmod 755 childs").wait();
  expect(["users", "childs"].map((name) => statSync(join(places.cwd, name)).mode & 0o777)).toEqual([0o755, 0o755]);
});

test.each([
  ["autocrlf", {}, "true"],
  ["text=auto", { ".gitattributes": "* text=auto\n" }, "false"],
])("with %s, new files arrive with the line ends that the child wrote", async (_, files, autocrlf) => {
  const { places, child, read } = await open({ places: repository({ f: "", ...files }) });
  git(places, "config", "core.autocrlf", autocrlf);
  await child("a", String.raw`printf 'a\n' > lf; printf 'a\r\n' > crlf`).wait();
  expect([read("lf"), read("crlf")]).toEqual(["a\n", "a\r\n"]);
});

test("a tracked file that set-up rewrote doesn't block a merge once the user has changed it", async () => {
  const places = repository({ f: "first\n", lock: "first\n" });
  const { child, read } = await open({ places, worktreeSetup: "echo set-up >> lock" });
  const a = child("a", "echo child >> f", { merge: false });
  await a.wait();
  writeFiles(places.cwd, { lock: "user\n" });
  await a.merge();
  expect([read("f"), read("lock")]).toEqual(["first\nchild\n", "user\n"]);
});

test("a child whose merge is undone at once isn't left shown as merged", async () => {
  const { session, child } = await open();
  const a = child("a", "echo child >> f");
  await at(session, "merged");
  await a.undoMerge();
  expect((await a.wait()).merged).toBeUndefined();
});

test("a mounted child takes in the parent's new and changed files, and never takes them back", async () => {
  const places = repository({ f: "first\n", ".gitignore": "node_modules/\n", ...PACKAGES });
  const { session, child, read } = await open({ places, permissions: undefined });
  at(session, "queued").then(() => writeFiles(places.cwd, { f: "user\n", "new/file": "user\n" }));
  const a = child("a", "touch mine", { check: "grep user f && grep user new/file" });
  expect(await a.wait()).toMatchObject({ merged: true, files: ["mine"] });
  await a.merge();
  expect(read("f")).toBe("user\n");
});

test("a merge into a worktree during that worktree's check isn't taken for the check's", async () => {
  const held = latch();
  const script = {
    "/root/a": [[spawn("g", MERGED)], [call("wait_agent", {})], "Done."],
    "/root/a/g": [[bash("echo grandchild >> f")], () => held.pass("Done.")],
  };
  const { session, places, child, read } = await open({ script });
  const a = child("a", "", { merge: false });
  await held.reached;
  await a.interrupt();
  const began = join(places.cwd, "../began");
  const merging = a.merge({ check: `touch ${began}; sleep 1` });
  await expect.poll(() => existsSync(began), { timeout: 30_000 }).toBe(true);
  held.open();
  await Promise.all([merging, session.agent("/root/a/g").wait()]);
  await a.wait();
  await a.merge();
  expect(read("f")).toBe("first\ngrandchild\n");
});

test("a mounted child never deletes a file that the parent has moved to a new folder", async () => {
  const places = repository({ "old/f": "first\n", ".gitignore": "node_modules/\n", ...PACKAGES });
  const { session, child, read } = await open({ places, permissions: undefined });
  at(session, "combining").then(() => renameSync(join(places.cwd, "old"), join(places.cwd, "new")));
  const a = child("a", "touch mine");
  expect(await a.wait()).toMatchObject({ merged: true, files: ["mine"] });
  await a.merge();
  expect(read("new/f")).toBe("first\n");
});
