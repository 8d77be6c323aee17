import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, repository, spawn, start } from "../kit.ts";

const GUARDS = {
  "a file that a hook links to": ({ cwd }) => symlinkSync("../../tools/pre-commit", join(cwd, ".git/hooks/pre-commit")),
  "a hook in a folder that the config names in full": (places) =>
    git(places, "config", "core.hooksPath", join(places.cwd, "tools")),
  "a file that the config includes": (places) => git(places, "config", "include.path", "../tools/pre-commit"),
};

async function edited(guard, root, options = {}) {
  const places = repository({ "tools/pre-commit": "# old" });
  guard(places);
  const edit = [call("edit", { path: "tools/pre-commit", old_text: "old", new_text: "new" })];
  const script = { "/root": root, "*": [[call("read", { path: "tools/pre-commit" })], edit, "Edited."] };
  const { session } = await start(script, { places, tools: codingTools(), ...options });
  const { text } = await session.run("Go");
  return { session, text, hook: () => readFileSync(join(places.cwd, "tools/pre-commit"), "utf8") };
}

const child = (more) => [spawn("a", { isolation: "worktree", run_in_background: false, ...more })];
const MERGING = [child({ merge: true }), ({ last }) => last];

test.each(Object.entries(GUARDS))("a merge doesn't change %s unasked", async (_, guard) => {
  const { text, hook } = await edited(guard, MERGING);
  expect(hook()).toBe("# old");
  expect(text).toContain("can run commands or widen permissions");
});

test("nor does merge_agent, but the user's own merge does", async () => {
  const root = [child(), [call("merge_agent", { target: "a" })], ({ last }) => last];
  const { session, hook } = await edited(Object.values(GUARDS)[0], root);
  expect(hook()).toBe("# old");
  await session.agent("/root/a").merge();
  expect(hook()).toBe("# new");
});

test("a yes lets the merge through", async () => {
  const { hook } = await edited(Object.values(GUARDS)[0], MERGING, { approve: () => ({ verdict: "once" }) });
  expect(hook()).toBe("# new");
});
