import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, repository, spawn, writeFiles } from "../kit.ts";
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

test("covey merge merges and undoes in a session that another process has open", { timeout: 120_000 }, async () => {
  const gate = latch();
  const child = spawn("a", { isolation: "worktree", check: "test -e fixture", run_in_background: false });
  const script = {
    "/root": [[child], () => gate.pass([call("bash", { command: "true" })]), ({ last }) => last],
    "/root/a": ({ step }) => (step === 0 ? [call("write", { path: "new", content: "x" })] : "Written."),
  };
  const { cli, places } = await serve(script, repository({ f: "" }));
  const run = cli("run", "go", "--permissions", "full");
  await gate.reached;
  const merge = async (...flags) => ({
    ...(await cli("merge", "last", "a", ...flags)),
    hasFile: existsSync(join(places.cwd, "new")),
  });
  const saying = (text) => expect.stringContaining(text);

  expect(await merge()).toMatchObject({ code: 1, hasFile: false, stderr: saying("not merged (check_failed)") });
  expect(await merge("--permissions", "full")).toMatchObject({ code: 2, stderr: saying("its permissions apply") });
  expect(await merge("--check", "true", "--skip-check")).toMatchObject({ code: 2, stderr: saying("not both") });
  expect(await merge("--check", "test -e new")).toMatchObject({ code: 0, hasFile: true, stdout: saying("replaced") });
  expect(await merge("--undo")).toMatchObject({ code: 0, hasFile: false, stdout: saying("Took back the merge") });
  expect(await merge("--skip-check")).toMatchObject({ code: 0, hasFile: true, stdout: saying("skipped") });
  gate.open();
  expect(await run).toMatchObject({ code: 0, stdout: saying("The user merged") });
});
