import { existsSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call, manualClock } from "../../src/testing/index.ts";
import { count, git, repository, scratch, spawn, start, writeFiles } from "../kit.ts";

const NOTICE = '<notice about="environment">';
const DAY = 86_400_000;

const coder = (script, places, more) => start(script, { places, tools: codingTools(), ...more });
const dateOn = (clock) => new Date(clock.now()).toLocaleDateString("sv");

/** What a root in these places is told with its first prompt. */
async function toldIn(places) {
  const { session, lastOf } = await coder(() => "ok", places);
  await session.run("go");
  return lastOf("/root").text;
}

/** A program that adds a line to a log whenever it is run, and then does `rest`. */
function spy({ env }, name, rest = "") {
  const [file, log] = [join(env.HOME, name), join(env.HOME, `${name}.log`)];
  writeFileSync(file, `#!/bin/sh\necho "$@" >> ${log}\n${rest}\n`, { mode: 0o755 });
  return { file, runs: () => (existsSync(log) ? readFileSync(log, "utf8") : "") };
}

/** Puts a spy ahead of git on the PATH. */
function spyOnGit(places, first = "") {
  const { PATH, HOME } = places.env;
  places.env.PATH = `${HOME}:${PATH}`;
  return spy(places, "git", `PATH='${PATH}'\n${first}\nexec git "$@"`);
}

test.each(["/root", "/root/a"])("%s is told the date, the folder and the branch in its first message", async (path) => {
  const [places, clock] = [repository({ a: "1" }), manualClock()];
  const { session, requestsOf } = await coder({ "/root": [[spawn("a")], "ok"], "*": ["ok"] }, places, { clock });
  await session.run("go");
  const [{ messages, system }] = requestsOf(path);
  expect(messages).toHaveLength(1);
  expect(messages[0].text).toContain(`Today is ${dateOn(clock)}.`);
  expect(messages[0].text).toContain(`Your working folder is ${places.cwd}.`);
  expect(messages[0].text).toContain("the branch main, with nothing uncommitted.");
  expect(system).not.toContain(places.cwd);
});

test("a script's task, last and step are as if there were no notice", async () => {
  const { session, lastOf } = await coder(() => "ok", repository({ a: "1" }));
  await session.run("go");
  expect(lastOf("/root")).toMatchObject({ task: "go", last: "go", step: 0 });
});

test.each([
  ["an edit", { a: "2" }],
  ["a new file", { "new/b": "1" }],
])("%s counts as uncommitted work", async (_, files) => {
  const places = repository({ a: "1" });
  writeFiles(places.cwd, files);
  expect(await toldIn(places)).toContain("with uncommitted changes");
});

test("a detached HEAD is called that", async () => {
  const places = repository({ a: "1" });
  git(places, "checkout", "-q", "--detach");
  expect(await toldIn(places)).toContain("a detached HEAD");
});

test("nothing is said of git outside a repository", async () => {
  expect(await toldIn(scratch())).not.toContain("Git");
});

test("an agent with no file tools is told only the date, and git isn't run", async () => {
  const [places, clock] = [repository({ a: "1" }), manualClock()];
  const { runs } = spyOnGit(places);
  const { session, lastOf } = await start(() => "ok", { places, clock });
  await session.run("go");
  expect(lastOf("/root").text).toBe(`${NOTICE}\nToday is ${dateOn(clock)}.\n</notice>\n\ngo`);
  expect(runs()).toBe("");
});

test("a later prompt is told again only if something has changed", async () => {
  const [places, clock] = [repository({ a: "1" }), manualClock()];
  const { session, lastOf } = await coder(() => "ok", places, { clock });
  const told = async () => {
    await session.run("go");
    return lastOf("/root").messages.at(-1).text;
  };
  await told();
  expect(await told()).toBe("go");
  git(places, "checkout", "-qb", "fix");
  expect(await told()).toContain("the branch fix");
  await clock.advance(DAY);
  expect(await told()).toContain(dateOn(clock));
});

test("a run that is resumed with no prompt hears of the new branch, after its old history", async () => {
  const places = repository({ a: "1" });
  const first = await coder(() => ({ error: { status: 402, code: "insufficient_quota" } }), places);
  expect((await first.session.run("go")).suspended).toBeDefined();
  await first.session.close({ suspend: true });
  git(places, "checkout", "-qb", "fix");
  const { session, lastOf } = await coder(() => "ok", places, { resume: "last" });
  await session.run();
  expect(lastOf("/root").messages[0]).toEqual(first.lastOf("/root").messages[0]);
  expect(lastOf("/root").messages.at(-1).text).toContain("the branch fix");
});

test("the notice outlasts a compaction", async () => {
  const places = scratch();
  const { session, lastOf } = await coder(() => "ok", places);
  await session.run("go");
  await session.compact();
  await session.run("more");
  expect(lastOf("/root").messages[0].text).toMatch(new RegExp(`${places.cwd}[^]*replaced by this summary`));
});

test("a child hears of what its parent has just changed", async () => {
  const moves = { "/root": [[call("write", { path: "b", content: "1" })], [spawn("a")], "ok"], "*": ["ok"] };
  const { session, lastOf } = await coder(moves, repository({ a: "1" }), { clock: manualClock() });
  await session.run("go");
  expect(lastOf("/root/a").text).toContain("with uncommitted changes");
});

test("a hundred children share one look at git", async () => {
  const places = repository({ a: "1" });
  const { runs } = spyOnGit(places);
  const { session, model } = await coder(() => "ok", places, { clock: manualClock() });
  await Promise.all(Array.from({ length: 100 }, () => session.spawn({ message: "go" }).wait()));
  expect(model.requests.filter(({ text }) => text.includes("the branch main"))).toHaveLength(100);
  expect(count(runs(), " status ")).toBe(1);
});

test("a git status that doesn't end holds up no request", async () => {
  const places = repository({ a: "1" });
  spyOnGit(places, 'case "$*" in *" status "*) exec sleep 600;; esac');
  expect(await toldIn(places)).toContain("the branch main, and there may be uncommitted changes");
});

test.each([
  ["core.fsmonitor", "x"],
  ["filter.x.clean", "x"],
  ["filter.x.process", "x"],
  ["filter.a=b.clean", "a=b"],
])("the program that %s names is not run", async (key, filter) => {
  const places = repository({ a: "1", ".gitattributes": `a filter=${filter}\n` });
  const { file, runs } = spy(places, "program");
  git(places, "config", key, file);
  git(places, "config", `filter.${filter}.required`, "true");
  utimesSync(join(places.cwd, "a"), 1, 1);
  expect(await toldIn(places)).toContain("the branch main");
  expect(runs()).toBe("");
});

test("a submodule's filter is not run", async () => {
  const places = repository({ a: "1" });
  const inner = { ...places, cwd: join(places.cwd, "inner") };
  git(places, "clone", "-q", repository({ b: "1", ".gitattributes": "b filter=x\n" }).cwd, "inner");
  git(places, "submodule", "-q", "add", "./inner");
  const { file, runs } = spy(places, "program");
  git(inner, "config", "filter.x.clean", file);
  utimesSync(join(inner.cwd, "b"), 1, 1);
  expect(await toldIn(places)).toContain("with uncommitted changes");
  expect(runs()).toBe("");
});

test("a worktree child is told that it has a copy, and not where that is kept", async () => {
  const places = repository({ a: "1" });
  const { session, lastOf } = await coder(() => "ok", places);
  const { path } = await session.spawn({ message: "go", isolation: "worktree" }).wait();
  const { text } = lastOf(path);
  expect(text).toContain(`Your working folder is a copy of ${places.cwd}. Use relative paths.`);
  expect(text).toContain("ignored ones such as dependencies");
  expect(text).not.toContain(places.home);
});

test.each([
  ["workspace", true],
  ["full", false],
])("in %s mode, pwd tells a worktree child whether the checkout's path is its copy", async (permissions, isCopy) => {
  const places = repository({ a: "1" });
  const moves = { "*": [[call("bash", { command: `pwd; echo 2 > ${places.cwd}/a` })], "ok"] };
  const { session, lastOf } = await coder(moves, places, { permissions });
  const { path } = await session.spawn({ message: "go", isolation: "worktree" }).wait();
  expect(lastOf(path).text).toContain("Unless `pwd` shows that same path");
  expect(lastOf(path).last === places.cwd).toBe(isCopy);
  expect(readFileSync(join(places.cwd, "a"), "utf8") === "1").toBe(isCopy);
});
