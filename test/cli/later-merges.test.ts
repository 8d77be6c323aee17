import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { repository, spawn, writeFiles } from "../kit.ts";
import { serve } from "./covey.ts";

test("covey show follows a later merge and its undo, and the resumed root is told", { timeout: 120_000 }, async () => {
  const child = spawn("a", { isolation: "worktree", check: "test -e fixture", run_in_background: false });
  const script = {
    "/root": [[child], "It failed.", ({ last }) => last],
    "/root/a": ({ step }) => (step === 0 ? [call("write", { path: "new", content: "x" })] : "Written."),
  };
  const { cli, places } = await serve(script, repository({ f: "" }));
  await cli("run", "go", "--permissions", "full");
  writeFiles(places.cwd, { fixture: "" });

  await cli("merge", "last", "a", "--permissions", "full");
  expect((await cli("show", "last")).stdout).toMatch(/└ a .*completed .*merged$/m);
  expect((await cli("show", "last", "a")).stdout).toContain("[ended: done]");

  await cli("merge", "last", "a", "--undo");
  expect((await cli("show", "last")).stdout).toMatch(/└ a .*errored .*left its work on covey\//);
  expect((await cli("resume", "last", "And now?")).stdout).toContain("The user undid the merge");
});
