import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools, removeSession } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, latch, repository, scratch, spawn, start, writeFiles } from "../kit.ts";

const read = (path) => call("read", { path });
const write = (path, content) => call("write", { path, content });
const bash = (command) => call("bash", { command });
const foldersIn = ({ home }) => readdirSync(join(home, "worktrees")).filter((name) => name !== ".locks");
const ISOLATED = { message: "go", isolation: "worktree" };

async function inRepository(script, options) {
  const places = repository({ "a.txt": "one\n" });
  const started = await start(script, { places, tools: codingTools(), ...options });
  const text = (path) =>
    existsSync(join(places.cwd, path)) ? readFileSync(join(places.cwd, path), "utf8") : undefined;
  return { ...started, text, branches: () => git(places, "branch", "--format=%(refname:short)").split("\n") };
}

test("a child works on its parent's present files, and its changes wait on a branch that a follow-up finds again", async () => {
  const { session, places, text, lastOf, branches } = await inRepository({
    "*": [[read("untracked.txt"), write("b.txt", "two\n")], "done", [read("b.txt")], ({ last }) => last],
  });
  writeFiles(places.cwd, { "untracked.txt": "UNTRACKED" });
  const status = git(places, "status", "--porcelain");
  const child = session.spawn(ISOLATED);
  const result = await child.wait();
  expect(lastOf(child.path).text).toMatch(/your own worktree[\s\S]*UNTRACKED/);
  expect(result).toMatchObject({
    branch: branches()[0],
    diffstat: expect.stringContaining("1 file changed"),
    files: ["b.txt"],
  });
  expect([text("b.txt"), git(places, "status", "--porcelain")]).toEqual([undefined, status]);
  await child.followUp("look again");
  expect((await child.wait()).text).toBe("1→two");

  expect(await child.merge()).toMatchObject({ outcome: "merged", files: ["b.txt"] });
  expect([text("b.txt"), git(places, "log", "--format=%s")]).toEqual(["two\n", "Start"]);
  await child.undoMerge();
  expect(text("b.txt")).toBeUndefined();
});

test("a child's tools and shell can't write to its parent's files", async () => {
  const { session, places, text } = await inRepository({
    "*": [({ task }) => [write(task, "x"), bash(`echo x > ${task}; echo ran`)], ({ last }) => last],
  });
  const result = await session.spawn({ ...ISOLATED, message: join(places.cwd, "leak.txt") }).wait();
  expect(result).toMatchObject({ files: ["leak.txt"], text: expect.stringMatching(/^ran$/m) });
  expect(text("leak.txt")).toBeUndefined();
});

test("sixteen isolated children merge side by side, and leave no branch or worktree", async () => {
  const names = Array.from({ length: 16 }, (_, index) => `c${index}`);
  const { session, places, text, branches } = await inRepository({
    "/root": [
      names.map((name) => spawn(name, { isolation: "worktree", merge: true })),
      [call("wait_agent", { targets: names })],
      "end",
    ],
    "*": [({ agent }) => [write(`${agent.slice(6)}.txt`, agent)], "done"],
  });
  const result = await session.run("go");
  expect(names.map((name) => text(`${name}.txt`))).toEqual(names.map((name) => `/root/${name}`));
  expect(result.files).toHaveLength(16);
  expect([branches(), foldersIn(places)]).toEqual([["main"], []]);
});

test.each([
  ["resolves it", (last) => (last.includes("<<<<<<<") ? [write("a.txt", "both\n")] : "lost"), "done", "both\n"],
  ["gives up", () => "no", "merge_conflict", "parent\n"],
])("a conflict goes back to the child, which %s", async (_name, resolve, stop_reason, merged) => {
  const working = latch();
  const { session, places, text, requestsOf, branches } = await inRepository({
    "*": [
      [read("a.txt")],
      [write("a.txt", "child\n")],
      () => working.pass("done"),
      [read("a.txt")],
      ({ last }) => resolve(last),
      "done",
    ],
  });
  const child = session.spawn({ ...ISOLATED, merge: true });
  await working.reached;
  writeFiles(places.cwd, { "a.txt": "parent\n" });
  working.open();
  const result = await child.wait();
  expect([result.stop_reason, text("a.txt"), requestsOf(child.path).length]).toEqual([stop_reason, merged, 6]);
  expect(branches()).toEqual(stop_reason === "done" ? ["main"] : [result.branch, "main"]);
});

test("a failed check goes back to the child, and nothing is merged until it passes", async () => {
  const { session, text, requestsOf } = await inRepository({
    "*": [[write("b.txt", "bad")], "done", () => [write("b.txt", text("b.txt") ?? "good")], "fixed"],
  });
  const child = session.spawn({ ...ISOLATED, merge: true, check: "grep good b.txt || { echo NOT GOOD; false; }" });
  expect(await child.wait()).toMatchObject({ stop_reason: "done", merged: true });
  expect(requestsOf(child.path)[2].last).toMatch(/failed:\nNOT GOOD/);
  expect(text("b.txt")).toBe("good");
});

test("a no to a finished child's check holds for that merge alone", async () => {
  let verdict = "once";
  const options = { permissions: "ask", allow: ["edit"], approve: () => ({ verdict }) };
  const { session, text } = await inRepository({ "*": [[write("b.txt", "b")], "done"] }, options);
  const child = session.spawn({ ...ISOLATED, check: "true" });
  await child.wait();
  verdict = "deny";
  await expect(child.merge()).rejects.toThrow("denied");
  verdict = "once";
  await child.merge();
  expect(text("b.txt")).toBe("b");
});

test("without a worktree a check is an acceptance test, sent back twice at most and under the same permissions", async () => {
  const { session, model } = await start(() => "done", { places: scratch(), deny: ["bash(rm*)"] });
  expect(await session.spawn({ message: "go", check: "false" }).wait()).toMatchObject({
    status: "errored",
    stop_reason: "check_failed",
  });
  expect(model.usage.requests).toBe(3);
  expect((await session.spawn({ message: "go", check: "true" }).wait()).stop_reason).toBe("done");
  expect(await session.spawn({ message: "go", check: "rm -f x" }).wait()).toMatchObject({
    status: "errored",
    error: expect.stringContaining("rm"),
  });
});

test("partial and stopped work is kept on a branch, and never merged by itself", async () => {
  const stuck = latch();
  const { session, places, text, branches } = await inRepository(
    { "/root/partial": () => [write("p.txt", "p")], "*": [[write("s.txt", "s")], () => stuck.pass("never")] },
    { maxSteps: 2 },
  );
  const partial = await session.spawn({ ...ISOLATED, name: "partial", merge: true }).wait();
  const stopped = session.spawn({ ...ISOLATED, name: "stopped", merge: true }).wait();
  await stuck.reached;
  await session.close();
  const kept = [partial.branch, (await stopped).branch];
  expect([text("p.txt"), text("s.txt"), git(places, "show", `${kept[1]}:s.txt`)]).toEqual([undefined, undefined, "s"]);
  expect([...(await removeSession(session.id, places)).keys()].toSorted()).toEqual(["/root/partial", "/root/stopped"]);
  expect(branches().toSorted()).toEqual([...kept, "main"].toSorted());
});

test("merge_agent merges a finished child, and hands a conflict back to it", async () => {
  const merge = (target) => [call("merge_agent", { target })];
  const { session, text, requestsOf } = await inRepository({
    "/root": [
      ["a", "b"].map((name) => spawn(name, { isolation: "worktree", run_in_background: false })),
      merge("a"),
      merge("b"),
      [call("wait_agent", {})],
      "end",
    ],
    "*": [
      [read("a.txt")],
      ({ agent }) => [write("a.txt", `${agent}\n`)],
      "done",
      [read("a.txt")],
      [write("a.txt", "both\n")],
      "resolved",
    ],
  });
  await session.run("go");
  expect(
    requestsOf("/root")
      .slice(2)
      .map(({ last }) => last),
  ).toEqual([
    expect.stringContaining("Merged /root/a"),
    expect.stringContaining("sent back to /root/b"),
    expect.stringContaining('merged="true"'),
  ]);
  expect(text("a.txt")).toBe("both\n");
});

test("a set-up command that fails makes the spawn fail, with nothing left", async () => {
  const { session, places, branches } = await inRepository(() => "done", { worktreeSetup: "echo no registry; false" });
  await expect(session.spawn(ISOLATED).wait()).rejects.toThrow(/no registry/);
  expect([session.agents().length, branches(), foldersIn(places)]).toEqual([1, ["main"], []]);
});

test("a result lists what the shell changed, and says where work that no merge can bring is", async () => {
  const { session, lastOf } = await inRepository({
    "/root": [
      [spawn("a", { isolation: "worktree", merge: true, run_in_background: false })],
      [call("merge_agent", { target: "a" })],
      "end",
    ],
    "*": [[bash("echo dist > .gitignore; mkdir dist; echo report > dist/report.md")], "done"],
  });
  await session.run("go");
  expect(lastOf("/root").text).toMatch(/files=".gitignore".* worktree=".* doubt=".*files that git ignores/);
  expect(lastOf("/root").last).toContain("merged already");
});

test("a child's shell can commit and branch, and can't change the user's objects or refs", async () => {
  const commit = "git switch -c mine; touch b; git add b; git -c user.name=a -c user.email=a@localhost commit -m Mine";
  const { session, places, branches, lastOf } = await inRepository({
    "*": [[bash(`touch $(cat .git/objects/info/alternates)/{??/*,new,../refs/new}; ${commit}`)], "done"],
  });
  const child = session.spawn(ISOLATED);
  const { branch, doubt } = await child.wait();
  expect(lastOf(child.path).last.match(/touch: cannot touch/g)).toHaveLength(5);
  expect([git(places, "log", "--format=%s", branch), branches(), doubt]).toEqual([
    "Mine\nStart",
    [branch, "main"],
    undefined,
  ]);
  git(places, "fsck");
});

test("an untracked file that a deny rule hides gets neither into git nor to a filter", async () => {
  const { session, places, text, lastOf } = await inRepository(
    { "*": [[bash("cat *; git show HEAD:key; echo mine >$(echo k)ey")], "done"] },
    { deny: ["read(key)"] },
  );
  writeFiles(places.cwd, { key: "SECRET", ".gitattributes": "b filter=f", b: "FILTERED" });
  git(places, "config", "filter.f.clean", "cat; cat key; true");
  const child = session.spawn({ ...ISOLATED, merge: true });
  expect(await child.wait()).toMatchObject({ error: expect.stringContaining("deny rule") });
  expect(lastOf(child.path).last).toContain("FILTERED");
  expect(git(places, "cat-file", "--batch-all-objects", "--batch")).not.toContain("SECRET");
  expect(text("key")).toBe("SECRET");
});
