import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { repository, start, writeFiles } from "../kit.ts";

async function inWorktree(places, calls, options) {
  const { session } = await start({ "*": [calls, ({ last }) => last] }, { places, tools: codingTools(), ...options });
  return (await session.spawn({ message: "go", isolation: "worktree", merge: true }).wait()).text;
}

test.each([
  ["workspace", (cwd) => call("bash", { command: `cat ${cwd}/config/local` })],
  ["workspace", (cwd) => call("bash", { command: `cd ${cwd} && cat config/*; echo ran` })],
  ["full", (cwd) => call("read", { path: `${cwd}/config/local` })],
])("a relative deny rule guards the session's own file from a worktree, in %s mode", async (permissions, look) => {
  const places = repository({ f: "" });
  writeFiles(places.cwd, { "config/local": "private" });
  const text = await inWorktree(places, [look(places.cwd)], { permissions, deny: ["read(config/local)"] });
  expect(text).not.toContain("private");
  expect(text).toMatch(/deny rule|\bran\b|nobody to ask/);
});

test.each(["read", "write"])("an absolute %s rule covers a worktree's copy of the file", async (tool) => {
  const places = repository({ "locked/f": "old" });
  const calls = [call("read", { path: "locked/f" }), call("write", { path: "locked/f", content: "new" })];
  expect(await inWorktree(places, calls, { deny: [`${tool}(${places.cwd}/locked)`] })).toContain("deny rule");
  expect(readFileSync(join(places.cwd, "locked/f"), "utf8")).toBe("old");
});

test("an edit rule holds for a command in a worktree", async () => {
  const places = repository({ "locked/f": "old" });
  const calls = [call("bash", { command: "echo new | tee locked/* free" })];
  expect(await inWorktree(places, calls, { deny: ["edit(locked/**)"] })).toContain("forbid changing locked");
  expect(["locked/f", "free"].map((path) => readFileSync(join(places.cwd, path), "utf8"))).toEqual(["old", "new\n"]);
});

test.each(["echo new | tee f.*", "rm f.lock", "mv f.lock g"])(
  "an edit rule stops the merge of `%s`",
  async (command) => {
    const places = repository({ "f.lock": "old" });
    const options = { places, tools: codingTools(), permissions: "full", deny: ["edit(*.lock)"] };
    const { session } = await start({ "*": [[call("bash", { command })], "done"] }, options);
    const child = session.spawn({ message: "go", isolation: "worktree", merge: true });
    expect((await child.wait()).error).toMatch("the deny rule edit(*.lock)");
    expect(readFileSync(join(places.cwd, "f.lock"), "utf8")).toBe("old");
    expect(await child.merge()).toMatchObject({ outcome: "merged" });
  },
);
