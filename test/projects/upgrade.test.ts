/** Worktrees that the release with stored format 1 left, in the hands of today's command. */
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { builtCommit } from "../../bench/contestants/built-commit.ts";
import { call } from "../../src/testing/index.ts";
import { covey, jsonLines, serve } from "../cli/covey.ts";
import { git, latch, repository, spawn, writeFiles } from "../kit.ts";
import { obedient } from "../session/worktree-kit.ts";

const FORMAT_1 = "f3dc7aa";
/** With over 1,000 files, that release linked packages into a shared copy. */
const PACKAGES = Object.fromEntries(
  Array.from({ length: 1100 }, (_, index) => [`node_modules/p/${index}`, "package\n"]),
);
const CHECK = "grep -q package node_modules/p/1 && grep -q setting .env";
const NAMES = ["killed", "conflicted", "merged"];

let released = "";
beforeAll(() => {
  released = join(builtCommit(FORMAT_1), "bin/covey.js");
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
])("in %s, they take a follow-up, merge with a check, are undone and are removed", async (_, flags) => {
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

test("removing them unopened keeps each one's work on its branch", async () => {
  const { places, cli } = await leftByRelease([]);
  await succeed(cli("rm", "last"));
  const branchOf = (name) => leftOf(places).find((ref) => ref.endsWith(name));
  expect(leftOf(places)).toHaveLength(NAMES.length + 1);
  expect(git(places, "show", `${branchOf("killed")}:killed`)).toBe("first\nold");
  expect(git(places, "show", `${branchOf("merged")}:merged`)).toBe("first\nold\nlater");
});
