import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSession, workflow } from "../../src/index.ts";
import { openRoot } from "../../src/session/outside/root.ts";
import { call } from "../../src/testing/index.ts";
import { git, latch, repository, scratch, spawn } from "../kit.ts";
import { covey, idIn, jsonLines, serve } from "./covey.ts";

test("ls puts the latest first and marks a damaged session, which only rm accepts", async () => {
  const { cli, places } = await serve(() => "Done.");
  const ids = [];
  for (const prompt of ["One", "Two\nlines", "Three"]) ids.push(idIn((await cli("run", prompt)).stderr));
  writeFileSync(join(places.home, "sessions", ids[2], "journal.db"), "not a journal");

  const [text, json, resumed] = await Promise.all([cli("ls"), cli("ls", "--json"), cli("resume", ids[2])]);
  expect(text.stdout).toMatch(new RegExp(`${ids[1]} +completed +\\d+s +\\S+ tokens +${places.cwd} +Two lines\n`));
  expect(JSON.parse(json.stdout)).toMatchObject([
    { id: ids[2], status: "unreadable", error: expect.stringContaining("damaged") },
    { id: ids[1], status: "completed", live: false, cwd: places.cwd, usage: { requests: 1 } },
    { id: ids[0], prompt: "One" },
  ]);
  expect(resumed).toMatchObject({ code: 2, stderr: expect.stringMatching(/^covey: .*damaged.*\n$/) });

  expect((await cli("rm", ids[0], "typo")).code).toBe(2);
  expect((await cli("rm", ids[0], ids[2])).stdout).toBe(`Removed ${ids[0]}.\nRemoved ${ids[2]}.\n`);
  expect(JSON.parse((await cli("ls", "--json")).stdout)).toMatchObject([{ id: ids[1] }]);
});

test("a session whose answer was cut short is listed as partial", async () => {
  const { cli } = await serve(() => ({ text: "Half", finish: "length" }));
  await cli("run", "Go");
  const [text, json, shown] = await Promise.all([cli("ls"), cli("ls", "--json"), cli("show", "last")]);
  expect(text.stdout).toMatch(/^s\w+ +partial /m);
  expect(JSON.parse(json.stdout)).toMatchObject([{ status: "completed", partial: true }]);
  expect(shown.stdout).toMatch(/Status +partial/);
});

test("a workflow's end is the session's status, whatever came before it or was dreamt after it", async () => {
  const { cli, places } = await serve(() => "Done.");
  await using session = await openSession(places);
  const status = async () => JSON.parse((await cli("ls", "--json")).stdout)[0].status;
  await session.run("Go");
  await session.runWorkflow(workflow("w").call("a", { run: () => Promise.reject(new Error("No.")) }));
  await session.dream({ force: true });
  expect(await status()).toBe("errored");
  await session.run("Again");
  expect(await status()).toBe("completed");
});

test("a session's name must be text", async () => {
  await expect(openSession({ ...scratch(), resume: true })).rejects.toThrow('its id, or as "last"');
});

test("a suspended session that was stopped is no longer offered for a resume", async () => {
  const { cli } = await serve(() => "Unused.");
  await cli("run", "Go", "--budget", "100");
  expect((await cli("show", "last")).stdout).toContain("covey resume");
  await cli("stop", "last");
  expect((await cli("show", "last")).stdout).toMatch(/Status +shutdown\nWorkspace/);
});

test("resume sends a session whose root is another program back to its host", async () => {
  const { places } = await serve(() => "Seen.");
  {
    await using root = await openRoot(places);
    root.begin("Go");
    await root.call("spawn_agent", { message: "Look", run_in_background: false });
  }
  const { code, stderr } = await covey(places, ["resume", "last", "--model", "hosts/own"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/another program.*covey mcp --resume s/)]);
});

test("another process can look at a live session, and can't write to it", async () => {
  const gate = latch();
  const { cli } = await serve({
    "/root": [[spawn("a", { agent_type: "explorer", run_in_background: false })], "Done."],
    "/root/a": [[call("read", { path: "missing.txt" })], () => gate.pass("Fine.")],
  });
  const running = cli("run", "Go");
  await gate.reached;
  const [tree, agent, unknown, ...writers] = await Promise.all([
    cli("show", "last"),
    cli("show", "last", "/root/a"),
    cli("show", "last", "/root/b"),
    cli("resume", "last"),
    cli("rm", "last"),
  ]);
  expect(tree.stdout).toMatch(/Status +running, open in another process/);
  expect(tree.stdout).toMatch(/└ a +explorer +running \(thinking\) +\d+ tokens/);
  expect(agent.stdout).toMatch(/Model +compatible\/m\nTools +read, grep, find\nSpend +1 request/);
  expect(agent.stdout).toMatch(/\[system prompt].*\[task from \/root]\n {2}Job of a.*\[calls read].*\[read failed]/s);
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("The agents are: /root, /root/a") });
  for (const writer of writers)
    expect(writer).toMatchObject({ code: 2, stderr: expect.stringContaining("open in another process") });
  gate.open();
  expect((await running).code).toBe(0);
});

test("send joins the words after a path, and says how to quote a message for the root", async () => {
  const gate = latch();
  const { cli } = await serve({ "/root": [() => gate.pass("First."), ({ last }) => last] });
  const running = cli("run", "Go");
  await gate.reached;
  const [unquoted, joined] = await Promise.all(
    ["use", "/root"].map((word) => cli("send", "last", word, "two", "tabs")),
  );
  expect(unquoted).toMatchObject({ code: 2, stderr: expect.stringContaining("in quotes") });
  expect(joined.stdout).toBe("Sent to /root.\n");
  gate.open();
  expect((await running).stdout).toContain("two tabs");
});

test("ls notices that a process has died, and that another has finished its work", async () => {
  const gate = latch();
  const { cli } = await serve(() => gate.pass("Done."));
  const status = async () => JSON.parse((await cli("ls", "--json")).stdout)[0].status;
  const running = cli("run", "Go");
  await gate.reached;
  expect(await status()).toBe("running");
  running.child.kill("SIGKILL");
  await running;
  expect(await status()).toBe("interrupted");
  gate.open();
  await cli("resume", "last");
  expect([await status(), await status()]).toEqual(["completed", "completed"]);
});

test("export stops quietly at a closed pipe, and fails where its output is lost", async () => {
  const { places } = await serve(() => "Done.");
  await covey(places, ["run", "--context-window", "1m"], { input: "long ".repeat(60_000) });
  const closed = await covey(places, ["export", "last"], { through: '"$@" | head -1' });
  expect(closed).toMatchObject({ code: 0, stderr: "" });
  expect(jsonLines(closed.stdout)).toMatchObject([{ type: "opened", seq: 1 }]);
  const lost = await covey(places, ["export", "last"], { through: 'ulimit -f 100; "$@" > out.jsonl' });
  expect(lost).toMatchObject({ code: 1, stderr: expect.stringMatching(/^covey: Can't write the output: .*\n$/) });
});

test("merge and its undo need no key and no model, and rm keeps unmerged work", async () => {
  const places = repository({ "README.md": "Hello\n" });
  const { server } = await serve({
    "/root": [["a", "b"].map((name) => spawn(name, { isolation: "worktree", run_in_background: false })), "Done."],
    "*": [({ agent }) => [call("write", { path: "new.txt", content: `${agent}\n` })], "Written."],
  });
  const keyed = { ...places, env: { ...places.env, ANTHROPIC_API_KEY: "dummy" } };
  expect((await covey(keyed, ["run", "--base-url", server.url, "Go"])).stderr).toMatch(/\/root\/a completed.*kept on/);
  const asked = server.requests.length;
  const file = join(places.cwd, "new.txt");

  const merged = await covey(places, ["merge", "last", "a"]);
  expect(merged).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Merged \/root\/a: 1 file.*\n {2}new.txt/) });
  const conflict = await covey(places, ["merge", "last", "/root/b"]);
  expect(conflict).toMatchObject({ code: 1, stderr: expect.stringMatching(/merge_conflict.*new\.txt/s) });
  expect(readFileSync(file, "utf8")).toBe("/root/a\n");
  expect((await covey(places, ["merge", "last", "a", "--undo"])).code).toBe(0);
  expect(existsSync(file)).toBe(false);
  expect(server.requests).toHaveLength(asked);

  const [, branch] = /Kept the branch (\S+), with the unmerged work of \/root\/a/.exec(
    (await covey(places, ["rm", "last"])).stdout,
  );
  expect(git(places, "show", `${branch}:new.txt`)).toBe("/root/a");
});
