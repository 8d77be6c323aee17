/** Two terminals on one session: the one that runs it, and beside it another `covey`. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { repository, spawn } from "../kit.ts";
import { open } from "./terminal.ts";

const columns = 181;

test("an attached UI sets the model and the budget, goes on after a suspension, stops a task and compacts", async () => {
  const start = [call("bash", { command: "echo step $((1 + 1)); sleep 600", run_in_background: true })];
  const script = ({ system, last }) =>
    system.includes("summarise") ? "SUMMARY" : /^Go\b/.test(last) ? start : "Started.";
  const { beside, shows, requestsOf } = await open(script, ["--permissions", "full"], { columns });
  const attached = beside("attach", "last");
  await attached.shows(/^Covey .* attached/);

  attached.say("/model compatible/other");
  await attached.shows("The model is compatible/other.");
  attached.say("/budget lots");
  await attached.shows(`can't be "lots"`);
  attached.press("C-c");
  attached.say("/budget 1k");
  await attached.shows("A run may spend 1k tokens.");
  await shows("budget 0/1k");

  attached.say("Go");
  await attached.shows(/The budget is spent.*❯ Go on, up to 101k/s);
  await attached.confirm("The budget is spent");
  await shows("● Started.");
  expect(new Set(requestsOf("/root").map(({ model }) => model))).toEqual(new Set(["other"]));

  const running = / (b\w+) echo step.* step 2 /;
  await attached.shows(running);
  attached.say(`/stop ${running.exec(attached.screen())[1]}`);
  await shows(/killed.*idle/s);
  attached.say("/compact");
  await shows(/now a summary.*idle/s);
});

test("/new in an attached UI starts a session of its own, and leaves the other running", async () => {
  const { beside, say, shows } = await open(({ last }) => `Heard ${last.slice(0, 5)}`, [], { columns });
  const attached = beside("attach", "last");
  await attached.shows(/^Covey .* attached/);
  attached.say("/new");
  await attached.shows(/^Covey .* permissions: .*❯ Ask for anything/s);
  attached.say("Fresh");
  say("First");
  await attached.shows(/❯ Fresh\n\n● Heard Fresh/);
  await shows(/❯ First\n\n● Heard First/);
});

test("covey merge on an open session asks about its check in its own terminal", async () => {
  const script = {
    "/root": [[spawn("a", { isolation: "worktree", run_in_background: false })], "It is ready."],
    "/root/a": [[call("write", { path: "new", content: "x" })], "Written."],
  };
  const args = ["--permissions", "ask", "--allow", "edit"];
  const { beside, say, shows, hides, cwd } = await open(script, args, { at: repository({ f: "" }), columns });
  say("Go");
  await shows("It is ready.");
  const merge = beside("merge", "last", "a", "--check", "sh -c 'test -e new'");
  await shows("/root/a asks to use bash");
  await merge.shows("Allow it?");
  merge.say("y");
  await merge.shows(/Merged \/root\/a.*exit 0/s);
  await hides("asks to use");
  expect(existsSync(join(cwd, "new"))).toBe(true);
});
