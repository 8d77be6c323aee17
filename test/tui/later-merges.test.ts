import { test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { repository, spawn } from "../kit.ts";
import { open } from "./terminal.ts";

test("a child that failed its check is shown as merged after merge_agent", async () => {
  const write = (path) => call("write", { path, content: "x" });
  const child = spawn("a", { isolation: "worktree", check: "test -e fixture", run_in_background: false });
  const script = {
    "/root": [[child], "It failed.", [write("fixture"), call("merge_agent", { target: "a" })], "All in."],
    "/root/a": ({ step }) => (step === 0 ? [write("new")] : "Written."),
  };
  const { say, shows, hides, press } = await open(script, ["--permissions", "full"], { at: repository({ f: "" }) });
  say("Go");
  await shows(/It failed\..*✗ └ a +check_failed/s);
  say("Merge it");
  await shows("All in.");
  press("Tab", "Down");
  await shows(/● Written\..*✓ └ a +merged: Written\./s);
  await hides("✗");
});
