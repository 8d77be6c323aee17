import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { latch, repository, spawn, start } from "../kit.ts";

const echo = ({ last }) => last;
const update = (id, status) => call("board_update", { id, status });
const write = (path) => call("write", { path, content: `Text of ${path}` });
const FIRST = [write("api"), update(1, "completed")];
const SECOND = ["Ready.", [call("read", { path: "api" })], echo];

const open = (script, { places = repository({ f: "" }), ...options } = {}) =>
  start(script, { places, team: true, tools: codingTools(), permissions: "full", ...options });

/** Item 1 is for `a`, in a worktree, and blocks item 2. */
async function chain(script, { a: more = { merge: true }, b: other = {}, owner = "b" } = {}) {
  const started = await open({ "/root/b": SECOND, ...script });
  const { session } = started;
  const a = session.spawn({ name: "a", message: "Stand by.", teammate: true, isolation: "worktree", ...more });
  const b = session.spawn({ name: "b", message: "Stand by.", teammate: true, ...other });
  await Promise.all([a.wait(), b.wait()]);
  session.team.createItem({ title: "First", owner: "a" });
  session.team.createItem({ title: "Second", owner, blockedBy: [1] });
  return { ...started, a, b };
}

const working = (last = "Done.") => ({ "/root/a": ["Ready.", FIRST, last] });

test("the next owner starts only once the work is merged, and has its files", async () => {
  const held = latch();
  const { session, b, lastOf } = await chain(working(() => held.pass("Done.")));
  await held.reached;
  expect(lastOf("/root/a").last).toContain("end your turn now");
  expect(b.status).toBe("completed");
  expect(() => session.team.updateItem(2, { status: "in_progress" })).toThrow("until /root/a is merged");
  held.open();
  await session.run();
  expect((await b.wait()).text).toContain("Text of api");
});

test("an item with no owner is offered only once the work is merged", async () => {
  const script = { "/root/a": ["Ready.", FIRST, "Done.", "Not for me."] };
  const { session, b } = await chain(script, { owner: "" });
  await session.run();
  expect((await b.wait()).text).toContain("Text of api");
});

test("a teammate goes on to its own next item without a merge", async () => {
  const script = { "/root/a": ["Ready.", FIRST, [update(2, "in_progress")], [update(2, "completed")], "Done."] };
  const { session, requestsOf } = await chain(script, { owner: "a" });
  await session.run();
  expect(requestsOf("/root/a")[2].last).toContain("Next: #2");
  expect(session.team.items()).toMatchObject(Array(2).fill({ status: "completed", unmerged: undefined }));
});

test("a teammate that changed no file holds nothing up", async () => {
  const script = { "/root/a": ["Ready.", [update(1, "completed")], "Done."], "/root/b": ["Ready.", echo] };
  const { session, b } = await chain(script, { a: {} });
  await session.run();
  expect((await b.wait()).text).toContain("can start");
});

test.each([
  ["has no merge", {}],
  ["fails its check", { merge: true, check: "test ! -e api -o -e fixture" }],
])("the lead of a teammate that %s is told what waits, and its merge unblocks that", async (_, more) => {
  const hire = (name, options) => spawn(name, { teammate: true, run_in_background: false, ...options });
  const create = (title, options) => call("board_create", { title, ...options });
  const { session, requestsOf } = await open({
    "/root": [
      [hire("a", { isolation: "worktree", ...more }), hire("b")],
      [create("First", { owner: "a" }), create("Second", { owner: "b", blocked_by: [1] }), call("wait_agent", {})],
      [write("fixture"), call("merge_agent", { target: "a" })],
      "Merged.",
      "Noted.",
    ],
    "/root/a": ["Ready.", FIRST, "Done.", "Done.", "Done."],
    "/root/b": SECOND,
  });
  await session.run("go");
  expect(requestsOf("/root")[2].last).toContain("the work of /root/a is not merged, so #2 can't start");
  expect((await session.agent("b").wait()).text).toContain("Text of api");
});

test("the item of a stopped teammate waits for a merge, which in another process starts nothing before a resume", async () => {
  const held = latch();
  const first = await chain(working(() => held.pass("Done.")));
  await held.reached;
  await first.a.stop();
  await first.session.run();
  expect(first.session.team.items()[0].unmerged).toBe("/root/a");
  await first.session.close();

  const options = { places: first.places, resume: "last" };
  const merging = await open({}, options);
  await merging.session.agent("a").merge();
  await merging.session.close({ suspend: true });
  expect(merging.model.requests).toEqual([]);

  const { session } = await open({ "/root/b": SECOND }, options);
  await session.run();
  expect((await session.agent("b").wait()).text).toContain("Text of api");
});

test("an item that was completed before a restart unblocks the next once its work is merged", async () => {
  const held = latch();
  const first = await chain(working(() => held.pass("Done.")));
  await held.reached;
  await first.session.close({ suspend: true });

  const { session, places } = await open({ ...working(), "/root/b": SECOND }, { places: first.places, resume: "last" });
  await session.run();
  expect(readFileSync(join(places.cwd, "api"), "utf8")).toBe("Text of api");
  expect((await session.agent("b").wait()).text).toContain("Text of api");
});

test("an undo blocks the next item again", async () => {
  const { session, a } = await chain(working());
  await session.run();
  await a.undoMerge();
  expect(() => session.team.updateItem(2, { status: "in_progress" })).toThrow("until /root/a is merged");
});

test("a team that shares its lead's worktree waits for no merge", async () => {
  const { session } = await open({
    "/root/lead": [
      ["a", "b"].map((name) => spawn(name, { teammate: true, run_in_background: false })),
      [
        call("board_create", { title: "First", owner: "a" }),
        call("board_create", { title: "Second", owner: "b", blocked_by: [1] }),
      ],
      ...Array(3).fill("Waiting."),
    ],
    "/root/lead/a": ["Ready.", FIRST, "Done."],
    "/root/lead/b": SECOND,
  });
  session.spawn({ name: "lead", message: "go", isolation: "worktree" });
  await session.run();
  expect((await session.agent("lead/b").wait()).text).toContain("Text of api");
});

test("a next owner gets the files in a worktree that it had before", async () => {
  const script = { ...working(), "/root/b": [[write("own")], ...SECOND] };
  const { session, b } = await chain(script, { b: { isolation: "worktree" } });
  await session.run();
  expect((await b.wait()).text).toContain("Text of api");
});

test("a teammate that claims an item in mid-turn gets the files, and is told of conflicts", async () => {
  const held = latch();
  const claim = () => held.pass([update(2, "in_progress")]);
  const own = [call("write", { path: "api", content: "Mine" })];
  const script = {
    "/root/a": ["Ready.", FIRST, "Done.", "Not for me."],
    "/root/b": ["Ready.", own, claim, [call("read", { path: "api" })], echo],
  };
  const { session, a, b, requestsOf } = await chain(script, { b: { isolation: "worktree" }, owner: "" });
  await b.followUp("Work.");
  await Promise.all([held.reached, a.wait()]);
  held.open();
  await session.run();
  expect(requestsOf("/root/b")[3].last).toContain("with conflicts");
  expect((await b.wait()).text).toContain("Text of api");
});
