import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch } from "../kit.ts";
import { open } from "./terminal.ts";

test("a conversation streams Markdown and diffs, and takes pastes, steering and interrupts", async () => {
  const steered = latch();
  const edit = call("edit", { path: "a.txt", old_text: "one\ntwo", new_text: "one\nthree" });
  const wide = "日本語".repeat(20);
  const { shows, hides, say, press, screen, tmux, requestsOf, leave } = await open(
    {
      "/root": [
        [call("read", { path: "a.txt" })],
        () => steered.pass([edit]),
        { text: `# Plan\n\n- **bold** item\n\n${wide}\x1b[2J\x1b]2;taken\x07 end`, hang: true },
      ],
    },
    [],
    { files: { "a.txt": "one\ntwo\n" } },
  );
  tmux("set-buffer", "first line\nsecond line");
  tmux("paste-buffer", "-p");
  await shows("❯ first line\n  second line\n");
  press("C-j", "third", "Enter");
  await steered.reached;
  expect(requestsOf("/root")[0].task).toBe("first line\nsecond line\nthird");

  say("Use three");
  await shows(/Use three +read at its next step/);
  steered.open();
  await shows(" end");
  expect(requestsOf("/root")[2].last).toContain("Use three");
  expect(screen()).toMatch(/✓ read a.txt 2 lines\n✓ edit a.txt \+1 -1\n {4}one\n {2}- two\n {2}\+ three\n/);
  expect(screen()).toContain("● Plan\n\n  • bold item\n");
  expect(screen().replace(/\n */g, "")).toContain(`${wide}\\u001b[2J\\u001b]2;taken\\u0007`);
  expect(screen("-e")).toContain("\x1b[32m+ three");
  expect(tmux("display", "-p", "#{pane_title}")).not.toContain("taken");
  expect(screen()).toMatch(/1 running · budget [\d.k]+\/10M · context \d+%/);

  tmux("resize-window", "-x", "40", "-y", "20");
  await shows(/^─{39}\n❯ Type to steer it\n─{39}\n {2}1 running.*\n$/m);
  press("Escape");
  await shows(/end\n\n‖ Interrupted/);
  press("Up");
  await shows("─\n❯ Use three\n─");
  press("C-c");
  await hides("─\n❯ Use three");
  await leave();
  expect(screen("-J")).toMatch(/To go on: covey --resume \w+/);
});

test("old messages page in from the journal, and commands work with no colour", async () => {
  const steps = Array.from({ length: 70 }, (_, at) => [call("read", { path: `f${at}` })]);
  const files = Object.fromEntries(steps.map((_, at) => [`f${at}`, "x"]));
  const { shows, say, press, screen, requestsOf, leave, cli } = await open(
    ({ system, step, task }) =>
      system.includes("summarise") ? "SUMMARY" : (task === "Read them" && steps[step]) || "All read.",
    [],
    { files, env: { NO_COLOR: "1" } },
  );
  say("/compact");
  await shows("There is nothing to compact yet.");
  say("Read them");
  await shows("All read.");
  expect(screen("-e")).not.toContain("\x1b[");
  press(...Array(9).fill("PPage"));
  await shows(/Covey.*\n\n❯ Read them\n\n✓ read f0 1 line\n✓ read f1 /s);
  press("-l", "\x1b[<65;1;1M".repeat(2));
  await shows(/^✓ read f[12] /);
  press("Escape");
  await shows("All read.");

  say("/cost");
  await shows(/\/root +71 /);
  say("/modle");
  await shows("Did you mean /model?");
  press("C-c");
  say("/model compatible/other");
  await shows("The model is compatible/other.");
  say("/compact");
  await shows(/now a summary.*idle/s);
  say("/compact");
  await shows("only a summary already");
  say("Again");
  await shows(/❯ Again\n\n● All read/);
  expect(requestsOf("/root").at(-1)).toMatchObject({ model: "other", text: expect.stringContaining("SUMMARY") });

  say("/new");
  await shows(/^Covey[^❯]+❯ Ask for anything/);
  say("/resume");
  await shows(/❯ \w+ +\w+ ago {2}Read them/);
  press("Enter");
  await shows(/❯ Again\n\n● All read/);
  await leave();
  // The session in which nothing was said is gone.
  expect(JSON.parse((await cli("ls", "--json")).stdout)).toHaveLength(1);
});

test("an agent that is rate-limited says so, and doesn't seem to think", async () => {
  const { shows, say, leave } = await open(() => ({ error: { status: 429, message: "slow down" } }));
  say("Go");
  await shows(/retrying: .*rate-limited.*Esc interrupts/);
  await leave();
});

test("a command's output shows while it runs, in the foreground and in the background", async () => {
  const command = "echo step $((1 + 1)); echo step $((1 + 2)); sleep 50";
  const { shows, say, press, leave } = await open({ "/root": [[call("bash", { command })], "Waiting."] }, [
    "--permissions",
    "full",
  ]);
  say("Go");
  await shows(/Esc interrupts\n {2}└ step 2\n {4}step 3\n/);
  press("C-b");
  await shows(/In the background.*\n.* b\w+ echo step.* step 3 /);
  await leave();
});

test("Ctrl-Z gives the terminal back to the shell, and the UI returns as it was", async () => {
  const shell = 'set -m; "$@"; read -p "In the shell: " word; echo "Read $word"; fg; echo "exit $?"; sleep 60';
  const { shows, say, press, tmux, leave } = await open(() => "Hello.", [], { shell });
  const modes = () => tmux("display", "-p", "#{alternate_on} #{mouse_any_flag}").trim();
  press("Half a", "C-z");
  await shows(/Covey is paused.*In the shell:/s);
  expect(modes()).toBe("0 0");
  say("this");
  await shows(/^Covey .*❯ Half a\n/s);
  expect(modes()).toBe("1 1");
  say(" thought");
  await shows("❯ Half a thought\n\n● Hello.");
  await leave();
  await shows("Read this");
});
