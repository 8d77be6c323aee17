import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { count, repository, spawn } from "../kit.ts";
import { bash, MERGED, obedient, open } from "./worktree-kit.ts";

const BLAME = "Check at fault: it needs a database.";

/** A check that counts its runs. */
function counted({ cwd }, command) {
  const log = join(cwd, "../runs");
  return { check: `echo run >> ${log}; ${command}`, runs: () => count(readFileSync(log, "utf8"), "run") };
}

const sendBacks = ({ messages }) =>
  messages.filter(({ role, text }) => role === "user" && text.includes("` failed:")).length;
const writer = (name, answer = "Done.") => [[bash(`touch ${name}`)], answer];

test("a check that fails anyway sends each child back once, runs once without them, and is reported once", async () => {
  const places = repository({ f: "" });
  const { check, runs } = counted(places, "echo no data''base; false");
  const names = ["a", "b", "c"];
  const { session, lastOf } = await open({
    places,
    script: {
      "/root": [
        names.map((name) => spawn(name, { ...MERGED, check })),
        [call("wait_agent", { targets: names })],
        "Done.",
      ],
      ...Object.fromEntries(names.map((name) => [`/root/${name}`, writer(name)])),
    },
  });
  await session.run("go");
  expect(names.map((name) => sendBacks(lastOf(`/root/${name}`)))).toEqual([1, 1, 1]);
  expect(runs()).toBe(2 * names.length + 1);
  expect(count(lastOf("/root").text, "no database")).toBe(1);
  for (const name of names) {
    expect(await session.agent(name).wait()).toMatchObject({ stop_reason: "check_failed", branch: expect.any(String) });
  }
});

test("a child whose work breaks the check is sent back twice, and the check runs once without it", async () => {
  const { places, child, lastOf } = await open({ script: { "/root/a": writer("broken") } });
  const { check, runs } = counted(places, "test ! -e broken");
  await child("a", "", { check }).wait();
  expect(sendBacks(lastOf("/root/a"))).toBe(2);
  expect(runs()).toBe(4);
});

test("a child whose job is to fix failing tests can try again as long as it changes something", async () => {
  const tries = ["one", "two", "fixed"].flatMap((name) => writer(name));
  const { child } = await open({ script: { "/root/a": tries } });
  expect(await child("a", "", { check: "test -e fixed" }).wait()).toMatchObject({ stop_reason: "done", merged: true });
});

test("a child that says that the check is at fault isn't sent back, and its result says so", async () => {
  const { child, lastOf } = await open({ script: { "/root/a": writer("broken", BLAME) } });
  const { error } = await child("a", "", { check: "test ! -e broken" }).wait();
  expect(sendBacks(lastOf("/root/a"))).toBe(0);
  expect(error).toContain("/root/a says that the check itself is at fault");
});

test("once a child has blamed a check that fails anyway, its siblings aren't sent back", async () => {
  const { child, lastOf } = await open({ script: { "/root/a": writer("a", BLAME), "/root/b": writer("b") } });
  await child("a", "", { check: "false" }).wait();
  const result = await child("b", "", { check: "false" }).wait();
  expect(result).toMatchObject({ stop_reason: "check_failed", diffstat: expect.stringContaining("1 file changed") });
  expect(sendBacks(lastOf("/root/b"))).toBe(0);
});

test.each([
  ["replaced", { check: "test -e a" }],
  ["skipped", { skip_check: true }],
])("merge_agent merges with the check %s, and says so", async (departure, input) => {
  const root = [
    [spawn("a", { ...MERGED, check: "false", run_in_background: false })],
    [call("merge_agent", { target: "a", ...input })],
    obedient,
  ];
  const { session, read } = await open({ script: { "/root": root, "/root/a": writer("a", BLAME) } });
  expect((await session.run("go")).text).toContain(`with its check ${departure}`);
  expect(read("a")).toBe("");
});

test.each([
  ["replaced", { check: "test -e a" }],
  ["skipped", { skipCheck: true }],
])("the library merges with the check %s, and the result says so", async (departure, options) => {
  const { child, read } = await open({ script: { "/root/a": writer("a", BLAME) } });
  const a = child("a", "", { check: "false" });
  expect((await a.wait()).stop_reason).toBe("check_failed");
  await a.merge(options);
  expect(read("a")).toBe("");
  expect(await a.wait()).toMatchObject({ merged: true, check: departure });
});

test("a replaced check has to pass too", async () => {
  const { child, read } = await open();
  const a = child("a", "touch a", { merge: false });
  await a.wait();
  expect(await a.merge({ check: "test ! -e a" })).toMatchObject({ outcome: "check_failed" });
  expect(read("a")).toBeUndefined();
  await a.merge({ check: "test -e a" });
  expect(read("a")).toBe("");
});

test("a model can neither replace nor skip a check that the host chose", async () => {
  const merges = [{ check: "true" }, { skip_check: true }].map((input) =>
    call("merge_agent", { target: "a", ...input }),
  );
  const { session, child, read } = await open({
    script: { "/root": [merges, obedient], "/root/a": writer("a", BLAME) },
  });
  await child("a", "", { check: "false" }).wait();
  expect(count((await session.run("go")).text, "only they can replace or skip it")).toBe(2);
  expect(read("a")).toBeUndefined();
});
