import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listen } from "../../src/client/listen.ts";
import { call } from "../../src/testing/index.ts";
import { latch, simpleTool, spawn, start } from "../kit.ts";
import { answer, fakes } from "../runners/fakes.ts";
import { open } from "./terminal.ts";

const streaming = (text) => ({ text, hang: true });

test("children are read, messaged, interrupted and stopped one by one, and are there after a resume", async () => {
  const { shows, hides, say, press, screen, confirm, leave, again } = await open({
    "/root": [[spawn("a"), spawn("b"), spawn("c", { run_in_background: false })], streaming("Root goes on")],
    "*": ({ agent, last }) => (last.includes("Sum up") ? "Summed up." : streaming(`Words of ${agent}`)),
  });
  say("Go");
  await shows(/├ a +Words of \/root\/a.*├ b +Words of \/root\/b.*└ c +Words of \/root\/c/s);
  expect(screen().split("4 agents")[0]).not.toContain("Words of");
  press("C-b");
  await shows("● Root goes on");
  press("Escape");
  await shows(/‖ Interrupted.*3 running/s);

  press("Tab", "Down");
  await shows(/Job of a\n\n● Words of \/root\/a/);
  press("i");
  await shows(/‖ ├ a/);
  press("Enter");
  say("Sum up");
  await shows(/● Summed up\..*✓ ├ a +Summed up\./s);
  press("Tab", "Down", "x");
  await shows("Stop /root/b and all below it?");
  press("Enter");
  await shows(/■ ├ b.*1 running/s);
  await leave();
  expect(screen()).toContain("Unfinished work is saved.");

  again("--resume", "last");
  await shows(/✓ ├ a +Summed up.*■ ├ b.*‖ └ c.*This session was cut off/s);
  await confirm("was cut off");
  await shows(/└ c +Words of/);
  press("C-x");
  await shows("Stop every agent and task?");
  press("Enter");
  await shows(/■ └ c.*idle/s);
  await hides("Stop every");
  await leave();
});

test("approvals from any depth queue up, typing answers none, and a spent budget asks to go on", async () => {
  const second = latch();
  const write = (path) => [call("write", { path, content: `text of ${path}\n` })];
  const { shows, say, press, screen, confirm, requestsOf, cwd, leave } = await open(
    {
      "/root": [[spawn("a")], write("root.txt"), { calls: [call("wait_agent")] }, "All done."],
      "/root/a": [[spawn("b", { run_in_background: false })], { text: "Done.", usage: { input_tokens: 200_000 } }],
      "/root/a/b": [() => second.pass(write("b.txt")), "Done."],
    },
    ["--permissions", "ask", "--budget", "200k"],
  );
  say("Go");
  await shows("/root asks to use write");
  second.open();
  await shows(/\/root asks to use write · 1 more waiting.*\+ text of root.txt/s);
  say("y");
  await shows("Sent as a message.");
  expect(existsSync(join(cwd, "root.txt"))).toBe(false);
  press("Down", "Down", "Not there");
  await confirm("/root asks");
  await shows(/\/root\/a\/b asks to use write.*\+ text of b.txt/s);
  await confirm("/root/a/b asks");

  await shows(/The budget is spent.*❯ Go on, up to 4\d\d/s);
  expect(screen()).not.toContain("All done.");
  await confirm("The budget is spent");
  await shows(/All done\..*idle/s);
  expect(requestsOf("/root")[2].last).toContain("denied: Not there");
  expect(existsSync(join(cwd, "root.txt"))).toBe(false);
  expect(readFileSync(join(cwd, "b.txt"), "utf8")).toBe("text of b.txt\n");
  await leave();
});

test("a teammate gets an attached pane, and the board, tasks and workflows have views", async () => {
  const workflow =
    "name: port\nnodes:\n  scan: {prompt: Scan}\n  fix: {needs: [scan], prompt: Hang}\n  test: {needs: [fix], prompt: Test}";
  const { shows, say, pane, tmux, leave } = await open(
    {
      "/root": [
        [
          call("board_create", { title: "Write it", owner: "/root" }),
          call("board_create", { title: "Check it", blocked_by: [1] }),
          spawn("ann", { teammate: true }),
          call("run_workflow", { workflow }),
        ],
        streaming("Leading"),
      ],
      "*": ({ task }) => (task.includes("Hang") ? streaming("Hanging") : `Heard ${task.slice(0, 10)}`),
    },
    ["--team", "--panes"],
    { columns: 161 },
  );
  say("Go");
  await shows("Leading");
  say("/board");
  await shows(/0\/2 completed.*#1 Write it.*#2 Check it +after #1/s);
  say("/workflow");
  await shows(/port .* 1\/3 running.*fix +running.*scan +completed.*1 not started/s);
  say("/tasks");
  await shows(/Background tasks.*\n\n.* 1\/3 .*port/);

  const attached = pane("%1");
  await attached.shows(/\/root\/ann teammate.*Heard Job of ann/s);
  attached.say("From pane");
  await attached.shows("● Heard From pane");
  await shows(/ann +Heard Job of ann → Heard From pane/);
  await leave();
  await expect.poll(() => tmux("list-panes").trim().split("\n"), { timeout: 30_000 }).toHaveLength(1);
});

test("an attached UI answers a run that has no terminal, and shows runners, tasks and dreams", async () => {
  const { places } = fakes([answer("From Codex.")]);
  const script = { "/root": [[call("deploy")], "Learning: It builds with make."] };
  const tools = [simpleTool("deploy", () => "Deployed", { needsApproval: true })];
  const { session } = await start(script, { places, runner: "codex", tools });
  await using _channel = listen(session);
  const { shows, say, confirm } = await open({}, ["attach", session.id], { at: places });
  say("Go");
  await shows("/root asks to use deploy");
  await confirm("/root asks");
  await shows(/Deployed.*It builds with make.*idle · budget \S+\/10M/s);

  await session.spawn({ name: "other", message: "Job" }).wait();
  await shows(/other \(on codex\) +From Codex/);
  await session.dream({ force: true });
  const gate = latch();
  const run = ({ progress }) => gate.pass(progress("page 2 of 9")).then(() => ({ text: "" }));
  session.tasks.launch({ kind: { name: "crawl", letter: "c" }, description: "Crawl", run });
  await shows(/ c\w+ Crawl page 2 of 9 /);
  say("/tasks");
  await shows(/✓ d\w+ Update the project's memory/);
  gate.open();
});

test("a child's report stays in the tree beside its answer to a follow-up", async () => {
  const followUp = call("followup_task", { target: "a", message: "Anything else?" });
  const { say, shows, screen } = await open({
    "/root": [[spawn("a")], [call("wait_agent")], [followUp, call("wait_agent")], "All done."],
    "*": [`Found three bugs ${"and more ".repeat(20)}`, "Nothing to change."],
  });
  say("Go");
  await shows("● All done.");
  expect(screen()).toMatch(/└ a +Found three bugs.* → Nothing to/);
});
