/** What the release with stored format 1 left, in the hands of today's library and command. */
import { cpSync, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { builtCommit } from "../../bench/contestants/built-commit.ts";
import * as today from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { covey, jsonLines, serve } from "../cli/covey.ts";
import { count, git, latch, repository, spawn, writeFiles } from "../kit.ts";
import { obedient } from "../session/worktree-kit.ts";
import { optionsFor, STORIES } from "./stories.ts";

const FORMAT_1 = "f3dc7aa";
/** With over 1,000 files, that release linked packages into a shared copy. */
const PACKAGES = Object.fromEntries(
  Array.from({ length: 1100 }, (_, index) => [`node_modules/p/${index}`, "package\n"]),
);
const CHECK = "grep -q package node_modules/p/1 && grep -q setting .env";
const NAMES = ["killed", "conflicted", "merged"];

const inRelease = (path) => join(builtCommit(FORMAT_1), path);
let released = "";
let release = {};
let testing = {};
beforeAll(async () => {
  released = inRelease("bin/covey.js");
  release = await import(inRelease("dist/lib/index.js"));
  testing = await import(inRelease("dist/lib/testing.js"));
});

const waitFor = (...targets) => [call("wait_agent", { targets })];
const followUp = (target, command) => call("followup_task", { target, message: `$ ${command}` });

/** Leaves a child with edits that no commit has, one with an open conflict, and one with work after a merge. */
async function leftByRelease(flags) {
  const files = Object.fromEntries(NAMES.map((name) => [name, "first\n"]));
  const checkout = repository({ ...files, ".gitignore": "node_modules/\n.env\n", ".worktreeinclude": ".env\n" });
  writeFiles(checkout.cwd, { ...PACKAGES, ".env": "setting\n" });
  const edit = (name, line) => `echo ${line} >> ${name}`;
  const child = (name, more) =>
    spawn(name, { isolation: "worktree", check: CHECK, message: `$ ${edit(name, "old")}`, ...more });
  const crash = latch();
  let isKilled = false;
  const script = {
    "/root": [
      // That release's sandbox hid linked packages from a check.
      [child("merged", { check: undefined }), child("conflicted", { merge: true })],
      waitFor("merged", "conflicted"),
      [call("merge_agent", { target: "merged" })],
      [followUp("merged", edit("merged", "later"))],
      waitFor("merged"),
      [child("killed")],
      waitFor("killed"),
      [followUp("killed", edit("killed", "new")), followUp("merged", edit("merged", "new"))],
      [followUp("conflicted", "grep -q '^<<<' conflicted && sed -i '/^[<=>]/d' conflicted")],
      waitFor(...NAMES),
      "Done.",
    ],
    "/root/conflicted": (request) => {
      if (request.step === 1) writeFiles(checkout.cwd, { conflicted: "first\nuser\n" });
      return obedient(request);
    },
    "/root/killed": (request) => (request.step === 1 && !isKilled ? crash.pass("Lost.") : obedient(request)),
    "*": obedient,
  };
  const { places, cli } = await serve(script, checkout);
  const run = covey(places, ["run", "go", ...flags], { main: released });
  await Promise.race([crash.reached, run.then(({ stderr }) => expect.fail(stderr))]);
  run.child.kill("SIGKILL");
  await run;
  isKilled = true;
  crash.open();
  const events = jsonLines((await covey(places, ["export", "last"], { main: released })).stdout);
  const folders = events.flatMap(({ spec }) => spec?.worktree?.folder ?? []);
  expect(folders.map((folder) => lstatSync(join(folder, "node_modules/p")).isSymbolicLink())).toEqual([
    true,
    true,
    true,
  ]);
  const read = (path) => readFileSync(join(places.cwd, path), "utf8");
  expect(read("merged")).toBe("first\nold\n");
  return { places, cli, read };
}

async function succeed(run) {
  const { code, stdout, stderr } = await run;
  expect(code, stdout + stderr).toBe(0);
}

const leftOf = (places) => [
  ...readdirSync(join(places.home, "worktrees")).filter((name) => name !== ".locks"),
  ...git(places, "for-each-ref", "--format=%(refname)").split("\n"),
];

test.each([
  ["the default mode", []],
  ["full mode", ["--permissions", "full"]],
])("in %s, worktrees take a follow-up, merge with a check, are undone and are removed", async (_, flags) => {
  const { places, cli, read } = await leftByRelease(flags);
  await succeed(cli("resume", "last", ...flags));
  await succeed(cli("merge", "last", "killed", ...flags));
  await succeed(cli("merge", "last", "merged", "--check", CHECK, ...flags));
  expect(NAMES.map(read)).toEqual(["first\nold\nnew\n", "first\nold\nuser\n", "first\nold\nlater\nnew\n"]);
  expect(git(places, "diff", "--name-only").split("\n")).toEqual(NAMES.toSorted());
  expect(git(places, "ls-files", "--others", "--exclude-standard")).toBe("");

  await succeed(cli("merge", "last", "killed", "--undo"));
  expect(read("killed")).toBe("first\n");
  await succeed(cli("rm", "last"));
  expect(leftOf(places)).toEqual([expect.stringMatching(/^refs\/heads\/covey\/.*killed$/), "refs/heads/main"]);
  expect(existsSync(join(places.cwd, "node_modules/p/1"))).toBe(true);
});

test("a merge that the release made can be undone", async () => {
  const { cli, read } = await leftByRelease([]);
  await succeed(cli("merge", "last", "merged", "--undo"));
  expect(read("merged")).toBe("first\n");
  await succeed(cli("merge", "last", "merged"));
  expect(read("merged")).toBe("first\nold\nlater\n");
});

test("removing worktrees unopened keeps each one's work on its branch", async () => {
  const { places, cli } = await leftByRelease([]);
  await succeed(cli("rm", "last"));
  const branchOf = (name) => leftOf(places).find((ref) => ref.endsWith(name));
  expect(leftOf(places)).toHaveLength(NAMES.length + 1);
  expect(git(places, "show", `${branchOf("killed")}:killed`)).toBe("first\nold");
  expect(git(places, "show", `${branchOf("merged")}:merged`)).toBe("first\nold\nlater");
});

function storedBy(library, places) {
  using stored = library.readSession("last", places);
  return { id: stored.id, suspended: stored.suspended, usage: stored.usage, events: [...stored.events()] };
}

/** Has the release play a story until its agents are stuck, and ends that process with a signal. */
async function cutOff(name, signal, places, heldAgents) {
  const args = [inRelease("dist/lib/index.js"), name, places.cwd];
  const host = covey(places, args, { main: join(import.meta.dirname, "story-host.ts") });
  const stuck = () => {
    const asking = storedBy(release, places).events.filter(({ type }) => type === "approval_requested");
    return [...heldAgents, ...asking.map(({ agent }) => agent)].sort();
  };
  await Promise.race([
    expect.poll(stuck, { timeout: 60_000 }).toEqual(STORIES[name].stuck),
    host.then(({ stderr }) => expect.fail(stderr)),
  ]);
  host.child.kill(signal);
  expect((await host).code).toBe(signal === "SIGKILL" ? null : 0);
}

/** All that a host can ask an open session about its state. */
const reportOf = (session, { options }) => ({
  suspended: session.suspended?.reason,
  agents: session.agents().map(({ path, id, role, status, usage }) => ({ path, id, role, status, usage })),
  tasks: session.tasks.list().map(({ id, kind, status, description }) => ({ id, kind, status, description })),
  approvals: structuredClone(session.approvals()),
  team: options?.team && [session.team.members(), session.team.items()],
});

/** A request as it was sent, block by block. Only the cache's breakpoints may move. */
function blocksOf({ body }) {
  const { messages, ...settings } = JSON.parse(body, (key, value) => (key === "cache_control" ? undefined : value));
  const blocks = messages.flatMap(({ role, content }) => content.map((block) => [role, block]));
  return [settings, ...blocks].map((part) => JSON.stringify(part));
}

describe.each([
  ["suspended", "SIGTERM"],
  ["killed", "SIGKILL"],
])("a session that the release stored and %s", (_, signal) => {
  test.each(Object.entries(STORIES))("reads whole and goes on to its end, with %s", async (name, story) => {
    const script = testing.byAgent(story.script);
    const heldAgents = [];
    let isResumed = false;
    await using server = await testing.startModelServer(async (request) => {
      const move = await script(request);
      if (!move.held || isResumed) return move.held ?? move;
      heldAgents.push(request.agent);
      return new Promise(() => {});
    });
    const places = repository({ README: "", ...story.files });
    const model = {
      COVEY_MODEL: "anthropic/claude-sonnet-4-5",
      COVEY_BASE_URL: server.url,
      ANTHROPIC_API_KEY: "dummy",
    };
    Object.assign(places.env, model);
    await cutOff(name, signal, places, heldAgents);
    isResumed = true;
    const [before, billed] = [[...server.requests], { ...server.usage }];
    const stored = storedBy(release, places);
    expect(storedBy(today, places)).toEqual(stored);

    const copy = { ...places, home: `${places.home}-copy` };
    cpSync(places.home, copy.home, { recursive: true });
    const reopen = (library, where) =>
      library.openSession({ ...optionsFor(library, where), ...story.options, resume: stored.id });
    await using session = await reopen(today, places);
    const [report, spent] = [reportOf(session, story), session.usage];
    for (const { id } of session.approvals()) session.decide(id, { verdict: "once", reason: "GO AHEAD" });
    const result = await session.run();
    expect(server.rejected).toEqual([]);
    expect(result).toMatchObject({ status: "completed", text: expect.stringMatching(story.answer) });
    expect(
      session
        .agents()
        .slice(1)
        .filter(({ status }) => status !== "completed"),
    ).toEqual([]);

    // The release has its turn last, so that it can't put a worktree in order first.
    await using original = await reopen(release, copy);
    expect(report).toEqual(reportOf(original, story));

    const after = server.requests.slice(before.length);
    const asked = Object.entries(Object.groupBy(after, ({ agent }) => agent));
    expect(Object.fromEntries(asked.map(([agent, { length }]) => [agent, length]))).toEqual(story.asked);
    for (const request of after) {
      const earlier = before.findLast(({ agent }) => agent === request.agent);
      if (earlier) expect(blocksOf(request).slice(0, blocksOf(earlier).length)).toEqual(blocksOf(earlier));
    }

    for (const key of ["requests", "input_tokens", "output_tokens"]) {
      expect(session.usage[key] - spent[key], key).toBe(server.usage[key] - billed[key]);
    }
    for (const [agent, texts] of Object.entries(story.heard)) {
      const { text } = after.findLast((request) => request.agent === agent);
      expect(
        texts.filter((part) => count(text, part) !== 1),
        text,
      ).toEqual([]);
    }
    expect(storedBy(today, places).events.slice(0, stored.events.length)).toEqual(stored.events);
    expect(readFileSync(join(places.cwd, "../log"), "utf8").trim().split("\n")).toEqual(story.logged);
    expect(git(places, "status", "--porcelain")).toBe((story.added ?? []).map((path) => `?? ${path}`).join("\n"));
    if (story.board) expect(session.team.items().map(({ status }) => status)).toEqual(story.board);
  });
});

/** The names in a built entry's declarations, which has its values and its types. */
function declaredIn(file) {
  const text = readFileSync(file, "utf8");
  const lists = [...text.matchAll(/^export (?:type )?\{(.*)\}/gm)].flatMap(([, list]) => list.match(/\w+(?= *(,|$))/g));
  return [...lists, ...[...text.matchAll(/^export (?:declare )?\w+ (\w+)/gm)].map(([, name]) => name)];
}

test.each([
  ["index", 58],
  ["testing", 17],
])("every name that the release exported from %s is still exported", async (entry, total) => {
  const [old, built] = [inRelease("dist/lib"), join(import.meta.dirname, "../../dist/lib")];
  const [names, declared] = [old, built].map((folder) => declaredIn(join(folder, `${entry}.d.ts`)));
  expect(names).toHaveLength(total);
  expect(declared).toEqual(expect.arrayContaining(names));
  const valuesIn = async (folder) => Object.keys(await import(join(folder, `${entry}.js`)));
  expect(await valuesIn(built)).toEqual(expect.arrayContaining(await valuesIn(old)));
});
