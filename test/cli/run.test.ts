import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, scratch, spawn, writeFiles } from "../kit.ts";
import { covey, idIn, jsonLines, nextIn, serve } from "./covey.ts";

const delegating = (child) => ({
  "/root": [[spawn("a", { run_in_background: false })], "The answer."],
  "*": child,
});

test("the answer alone goes to stdout, and progress to stderr with its control characters spelled out", async () => {
  const faults = [{ error: { status: 500, message: "Oops \x1b[2J" } }];
  const flaky = () => faults.shift() ?? [call("write", { path: "x", content: "" })];
  const { cli, server } = await serve(delegating([flaky, "Fine."]));
  const { code, stdout, stderr } = await cli("run", "Do", "the job", "--permissions", "ask");
  expect([code, stdout]).toEqual([0, "The answer.\n"]);
  expect(server.requests[0].task).toBe("Do the job");
  expect(stderr.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/^Running session \w+ on compatible\/m$/),
    "/root/a spawned",
    expect.stringMatching(/^\/root\/a is retrying: .*Oops/),
    expect.stringMatching(/^\/root\/a write failed: .*nobody to ask.*--allow/),
    expect.stringMatching(/^\/root\/a completed in .* tokens$/),
    expect.stringMatching(/^Session \w+: 2 agents, 4 requests, /),
  ]);
  expect(stderr).not.toContain("\x1b");
});

test("a piped prompt is read, and a long answer reaches a slow reader whole", async () => {
  const answer = "word ".repeat(20_000).trim();
  const { places, server } = await serve(() => answer);
  const args = ["run", "--quiet", "--model", "compatible/claude-sonnet-5-5"];
  const result = await covey(places, args, { input: "From a pipe\n", through: '"$@" | { sleep 1; cat; }' });
  expect(result).toEqual({ code: 0, stdout: `${answer}\n`, stderr: "" });
  expect(server.requests[0].task).toBe("From a pipe");
});

test("--json prints every event once, and last the result with the whole tree's usage", async () => {
  const { cli, server } = await serve(delegating(["Fine."]));
  const { stdout, stderr } = await cli("run", "--json", "Go");
  const events = jsonLines(stdout);
  expect(events.pop()).toEqual({
    type: "result",
    session: idIn(stderr),
    status: "completed",
    text: "The answer.",
    stop_reason: "done",
    partial: false,
    usage: expect.objectContaining({ requests: 3, output_tokens: server.usage.output_tokens }),
  });
  expect(events).toEqual(jsonLines((await cli("export", "last")).stdout));
});

test("resuming a failed run asks the model again", async () => {
  const moves = [{ error: { status: 500, message: "Down" } }, "Back."];
  const { cli } = await serve(() => moves.shift());
  expect((await cli("run", "--retries", "0", "Go")).code).toBe(1);
  expect(await cli("resume", "last")).toMatchObject({ code: 0, stdout: "Back.\n" });
});

test("a failed run exits 1, and its result says why", async () => {
  const { cli } = await serve(() => ({ error: { status: 404, message: "No such model" } }));
  const { code, stdout, stderr } = await cli("run", "--json", "--quiet", "Go");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^covey: .*No such model.*\n$/);
  const error = expect.stringContaining("No such model");
  expect(jsonLines(stdout).at(-1)).toMatchObject({ type: "result", status: "errored", stop_reason: "error", error });
});

test.each([
  [["run", "--bugdet", "5", "Go"], /unknown option '--bugdet'.*--budget/],
  [["run", "--budget", "lots", "Go"], /--budget can't be "lots"/],
  [["run", "--model", "acme/x", "Go"], /Unknown model "acme\/x"/],
  [["run", "Go"], /No API key found/],
  [["run"], /There is no prompt/],
  [["run", "--team", "Go"], /--team took "Go"/],
  [["Fix the bug"], /covey run "/],
  [["resume", "last"], /There are no sessions yet/],
])("%j exits 2 with one line, and leaves no session", async (args, message) => {
  const places = scratch();
  const { code, stdout, stderr } = await covey(places, args);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^covey: .*\n$/);
  expect(stderr).toMatch(message);
  expect(existsSync(join(places.home, "sessions"))).toBe(false);
});

test.each([
  ["the budget", ["--budget", "100"], undefined],
  ["the root's steps", ["--max-steps", "1"], [call("find", { pattern: "*" })]],
  ["the output cap", [], { text: "Half", finish: "length" }],
  ["a quota", [], { error: { status: 401, message: "Bad key" } }],
])("a run that %s stopped exits 3, and the command that it prints goes on", async (_limit, flags, first) => {
  // A cut reply is asked to go on three times.
  const moves = first ? Array(first.finish ? 4 : 1).fill(first) : [];
  const { cli } = await serve(() => moves.shift() ?? "The answer.");
  const stopped = await cli("run", "Go", "--json", ...flags);
  expect(stopped.code).toBe(3);
  expect(jsonLines(stopped.stdout).at(-1)).toMatchObject({ type: "result", partial: true });
  expect(await cli(...nextIn(stopped.stderr))).toMatchObject({ code: 0, stdout: "The answer.\n" });
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"] as const)("%s suspends the run, and resume finishes it", async (signal) => {
  const gate = latch();
  const { cli } = await serve(delegating(() => gate.pass("Fine.")));
  const running = cli("run", "Go");
  await gate.reached;
  running.child.kill(signal);
  const { code, stderr } = await running;
  expect(code).toBe(130);
  gate.open();
  const resumed = await cli(...nextIn(stderr));
  expect(resumed).toMatchObject({ code: 0, stdout: "The answer.\n" });
  expect(resumed.stderr).toContain("2 agents");
});

test("a second signal exits at once, and the session still resumes", async () => {
  const gate = latch();
  const { cli } = await serve(() => gate.pass("The answer."));
  const running = cli("run", "--quiet", "Go");
  await gate.reached;
  // While it is stopped, both arrive before it can act on the first.
  for (const signal of ["SIGSTOP", "SIGINT", "SIGTERM", "SIGCONT"] as const) running.child.kill(signal);
  expect(await running).toEqual({ code: 130, stdout: "", stderr: "" });
  gate.open();
  expect(await cli("resume", "last")).toMatchObject({ code: 0, stdout: "The answer.\n" });
});

test("an endless prompt is refused", async () => {
  const { code, stderr } = await covey(scratch(), ["run"], { through: '"$@" < <(yes)' });
  expect([code, stderr]).toEqual([2, expect.stringContaining("The prompt has over")]);
});

test("a journal that can't grow ends the run with one line and exit 1", async () => {
  const { places } = await serve(() => [call("write", { path: "x", content: "x".repeat(20_000) })]);
  const { code, stderr } = await covey(places, ["run", "--quiet", "Go"], { through: 'ulimit -f 600; exec "$@"' });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^covey: Can't write to .*journal\.db.*\n/);
});

test("a project's config needs trust to widen permissions, and rules add up", async () => {
  const writes = ["a", "b", "c"].map((path) => call("write", { path, content: "x" }));
  const { cli, places } = await serve({ "/root": [writes, "Done."] });
  writeFiles(places.cwd, {
    ".covey/config.json": '{ "permissions": "ask", "allow": ["write(a)"] }',
    ".covey/agents/bad.toml": "name = ",
  });
  const written = () => ["a", "b", "c"].filter((name) => existsSync(join(places.cwd, name)));
  const { stderr } = await cli("run", "Go", "--allow", "write(b)", "--allow", "write(c)", "--deny", "write(c)");
  expect(stderr).toMatch(/^warning: .*--trust: allow\.\nwarning: 1 problem .*covey roles/);
  expect(written()).toEqual(["b"]);
  expect((await cli("run", "Go", "--trust")).stderr).not.toContain("--trust");
  expect(written()).toEqual(["a", "b"]);
});

test("resume runs a workflow's node again when asked to", async () => {
  const { cli, server } = await serve(
    () => "Fine.",
    scratch({ "flow.yaml": "name: t\nnodes:\n  a: { prompt: Go }\n" }),
  );
  expect((await cli("flow", "run", "flow.yaml")).code).toBe(0);
  const { code, stderr } = await cli("resume", "last", "--rerun", "a");
  expect([code, server.requests.length]).toEqual([0, 2]);
  expect(stderr).toContain("1/1 a completed");
});

test("--team takes a name or none, and never a quoted prompt", async () => {
  const { cli } = await serve(({ task }) => task);
  const lines = [
    ["Do it", "--team"],
    ["--team", "Do it"],
    ["--team", "docs", "Do it"],
  ];
  const runs = await Promise.all(lines.map((args) => cli("run", "--json", ...args)));
  const seen = runs.map(({ stdout }) => jsonLines(stdout)).map((all) => [all[0].settings.team, all.at(-1).text]);
  expect(seen).toEqual([true, true, "docs"].map((team) => [team, "Do it"]));
});

test("hundreds of searches and reads in one step fit a low limit on open files", async () => {
  const pair = [call("grep", { pattern: "two" }), call("read", { path: "a", offset: 2 })];
  const script = { "/root": [Array(300).fill(pair).flat(), ({ last }) => `${last.match(/^(a:2:|2→)two$/gm).length}`] };
  const { places } = await serve(script, scratch({ a: "one\ntwo\n" }));
  const { stdout } = await covey(places, ["run", "Go"], { through: 'ulimit -n 256; "$@"' });
  expect(stdout).toBe("600\n");
});
