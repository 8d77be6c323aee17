/** In a real terminal: a private tmux server, whose screen is read as a user would read it. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { count, latch, spawn } from "../kit.ts";
import { CACHED, MAIN, serve } from "./covey.ts";

const PROMPT = "Allow it?";

async function terminal(script, args, around = 'trap : INT; "$@"') {
  const { places, server } = await serve(script);
  const { cwd } = places;
  const env = { ...places.env, ...CACHED };
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-S", join(env.HOME, "tmux"), ...words], { cwd, env, encoding: "utf8" });
  const shell = ["bash", "-c", `${around}; echo "exit $?"; sleep 60`, "bash"];
  tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "30", ...shell, process.execPath, MAIN, ...args);
  onTestFinished(() => void tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-");
  const shows = (text, times = 1) =>
    expect.poll(() => count(screen(), text) >= times || screen(), { timeout: 30_000 }).toBe(true);
  return { screen, shows, server, cwd, press: (...keys) => tmux("send-keys", ...keys) };
}

const write = (path, content = "x") => call("write", { path, content });
const asking = (script, around) => terminal(script, ["run", "--permissions", "ask", "Go"], around);

test("a question shows the whole change, and takes once, no with a reason, or for the session", async () => {
  const command = "echo one >> log\necho '\x1b[2J' > /dev/null";
  const edit = call("edit", { path: "a.txt", old_text: "second", new_text: "third" });
  const shell = [call("bash", { command })];
  const { shows, press, screen, server, cwd } = await asking({
    "/root": [[write("a.txt", "first\nsecond\n")], [edit], shell, shell, "Done."],
  });
  await shows(PROMPT);
  expect(screen()).toMatch(/\/root asks to use write:\n.*a\.txt\n {2}\+ first\n {2}\+ second\n/);
  press("maybe", "Enter");
  await shows(PROMPT, 2);
  press("y", "Enter");
  await shows(PROMPT, 3);
  expect(screen()).toContain("  - second\n  + third\n");
  press("n", "Enter");
  await shows("Tell the agent why");
  press("Keep it", "Enter");
  await shows(PROMPT, 4);
  expect(screen()).toContain("  echo one >> log\n  echo '\\u001b[2J' > /dev/null\n");
  press("s", "Enter");
  await shows("exit 0");
  expect(server.requests[2].last).toContain("denied: Keep it");
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("first\nsecond\n");
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe("one\none\n");
});

test("questions come one at a time, one that is withdrawn goes away, and earlier keys answer nothing", async () => {
  const [first, second, stopping] = [latch(), latch(), latch()];
  const { shows, press, screen, cwd } = await asking({
    "/root": [[spawn("a"), spawn("b")], () => stopping.pass([call("interrupt_agent", { target: "a" })]), "Done."],
    "/root/a": [() => first.pass([write("a.txt")])],
    "/root/b": [() => second.pass([write("b.txt")]), "Written."],
  });
  await first.reached;
  press("y", "Enter");
  first.open();
  await shows(PROMPT);
  second.open();
  press("y");
  expect(screen()).not.toContain("/root/b asks");
  stopping.open();
  await shows(PROMPT, 2);
  expect(screen()).toMatch(/\/root\/a asks.*withdrawn.*\/root\/b asks/s);
  press("y", "Enter");
  await shows("exit 0");
  expect([existsSync(join(cwd, "a.txt")), existsSync(join(cwd, "b.txt"))]).toEqual([false, true]);
});

test("Ctrl-C at a question suspends the run", async () => {
  const { shows, press, screen } = await asking({ "/root": [[write("a.txt")]] });
  await shows(PROMPT);
  press("C-c");
  await shows("exit 130");
  expect(screen()).toContain("To go on: covey resume");
});

test("a question takes its answer after Ctrl-Z and fg", async () => {
  const { shows, press } = await asking({ "/root": [[write("a.txt")], "Done."] }, 'set -m; "$@"; fg');
  await shows(PROMPT);
  press("C-z");
  await shows(PROMPT, 2);
  press("y", "Enter");
  await shows("Done.");
});

test("the live view stays small, leaves nothing behind, and an answer can't drive the terminal", async () => {
  const gate = latch();
  const children = Array.from({ length: 40 }, (_, index) => spawn(`w${index}`));
  const { shows, screen } = await terminal(
    { "/root": [children, [call("wait_agent", {})], "Plain \x1b[2J\x07 text"], "*": () => gate.pass("Fine.") },
    ["run", "Go"],
  );
  await shows("and 31 more");
  await shows("thinking");
  expect(screen().trim().split("\n").length).toBeLessThan(15);
  gate.open();
  await shows("exit 0");
  expect(screen()).toContain("Plain \\u001b[2J\\u0007 text");
  expect(count(screen(), " completed in ")).toBe(40);
  expect(screen()).not.toContain("at work");
});

test("a run with no prompt doesn't wait for one", async () => {
  const { shows, screen } = await terminal({}, ["run"]);
  await shows("exit 2");
  expect(screen()).toContain("There is no prompt");
});
