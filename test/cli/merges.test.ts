import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { removeSession } from "../../src/index.ts";
import { git, repository, spawn } from "../kit.ts";
import { bash, MERGED, obedient, open } from "../session/worktree-kit.ts";
import { covey, serve } from "./covey.ts";

const RUN = ["run", "go", "--permissions", "full"];

/** A root with one child, which runs a command. */
const job = (command, more) => ({
  "/root": [[spawn("a", { ...MERGED, run_in_background: false, ...more })], obedient],
  "/root/a": [[bash(command)], "Check at fault: it can't pass."],
});

/** A command that hangs the first time that it runs. */
function hangOnce({ cwd }) {
  const flag = join(cwd, "../hung");
  return {
    command: `test -e ${flag} || { touch ${flag}; sleep 300; }`,
    reached: () => expect.poll(() => existsSync(flag), { timeout: 50_000 }).toBe(true),
  };
}

async function killAt(run, hang) {
  await hang.reached();
  run.child.kill("SIGKILL");
  await run;
}

test("what a check wrote before a kill isn't merged after the resume", async () => {
  const places = repository({ f: "first\n" });
  const hang = hangOnce(places);
  const script = job("echo child >> f", { check: `echo junk | tee -a f junk; ${hang.command}` });
  await killAt((await serve(script, places)).cli(...RUN), hang);
  const { session, read } = await open({ places, script, resume: "last" });
  await session.run();
  expect([read("f"), read("junk")]).toEqual(["first\nchild\n", undefined]);
});

test("a worktree that was being made at a kill goes with its session", async () => {
  const places = repository({ f: "" });
  const hang = hangOnce(places);
  await killAt((await serve(job("true"), places)).cli(...RUN, "--worktree-setup", hang.command), hang);
  await removeSession("last", places);
  expect(readdirSync(join(places.home, "worktrees"))).toEqual([]);
  expect(git(places, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("a merge names the process that holds it up, and goes on once that is stopped", async () => {
  const places = repository({ f: "" });
  const hang = hangOnce(places);
  const other = (await serve(job("touch a", { check: hang.command }), places)).cli(...RUN);
  await hang.reached();
  const { session, child } = await open({ places });
  const holders = [];
  session.subscribe(({ holder }) => holder && holders.push(holder) && other.child.kill("SIGSTOP"));
  expect(await child("b", "touch b").wait()).toMatchObject({ merged: true });
  expect(holders).toEqual([other.child.pid]);
});

test("a merge that fills the disk changes no file, and names the cause", async () => {
  const script = job("echo child | tee a z; head -c 4000000 /dev/zero > m");
  const { places } = await serve(script, repository({ a: "", z: "" }));
  const onSmallDisk = 'cp -a . ../copy && mount -t tmpfs -o size=2m tmpfs . && cd "$PWD" && cp -a ../copy/. .';
  const through = `unshare -rm sh -c '${onSmallDisk} && "$@"; echo "Files:" $(ls -A) $(cat a z)' sh "$@"`;
  const { stdout } = await covey(places, RUN, { through });
  expect(stdout).toMatch(/no space left/i);
  expect(stdout).toMatch(/^Files: .git a z$/m);
});

test.each([
  ["replaced", ["--check", "test -e a"]],
  ["skipped", ["--skip-check"]],
])("covey merge merges with the check %s, and says so", async (departure, flags) => {
  const script = job("echo child > a", { check: "false" });
  const { session, places } = await open({ script });
  await session.run("go");
  await session.close();
  const { cli } = await serve(script, places);
  const { stdout } = await cli("merge", "last", "a", "--permissions", "full", ...flags);
  expect(stdout).toContain(`with its check ${departure}`);
  expect(readFileSync(join(places.cwd, "a"), "utf8")).toBe("child\n");
});

test.each([
  ["test -e f", /^ok +check/m],
  ["echo No database; false", /^FAIL +check.*No database/ms],
])("covey doctor tries `%s` in a scratch worktree", async (check, line) => {
  const places = repository({ f: "" });
  const { stdout } = await covey(places, ["doctor", "--check", `touch junk; ${check}`]);
  expect(stdout).toMatch(line);
  expect(git(places, "status", "--porcelain")).toBe("");
});
