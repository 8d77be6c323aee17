import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { dream, removeSession, workflow } from "../../src/index.ts";
import { call, manualClock } from "../../src/testing/index.ts";
import { git, latch, next, repository, simpleTool, start, writeFiles } from "../kit.ts";
import { bash, forced, pagesIn, work } from "./sessions.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const INDEX = join(import.meta.dirname, "../../src/index.ts");

const SAMPLE = {
  Makefile:
    "gen:\n\t@touch schema.out\nbuild:\n\t@test -e schema.out || { echo 'Error: schema.out is missing' >&2; false; }\ntest:\n\t@echo ok\n",
  "src/app.txt": "app",
  "src/old.txt": "old",
  ".gitignore": "schema.out",
};

test("varied sessions leave their commands, a recurring fix and what was said, and no secret", async () => {
  const places = repository(SAMPLE);
  // Put together here, so that no scanner takes this file for a leak.
  const secrets = [
    `ghp_${"wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"}`,
    "hunter2pass",
    "s3cr3tpw",
    `xoxb-${"2345-6789-abcdefgh"}`,
  ];
  const build = [bash("rm -f schema.out"), bash("make build"), bash("make gen"), bash("make build")];
  const read = (path) => [call("read", { path })];
  await work(places, "Build it. Remember that the staging port is 8080.", [
    ...build,
    read("src/app.txt"),
    read("src/old.txt"),
  ]);
  await work(places, "Do you remember that bug? Test it.", [
    ...build,
    bash("make test 2>&1"),
    bash("ls src"),
    bash("make nothing | tail"),
    read("src/app.txt"),
    read("src/old.txt"),
  ]);
  await work(places, "Deploy", [
    bash(`GH=${secrets[0]} make test`),
    bash(`DB_PASSWORD=${secrets[1]} make test`),
    bash(`make test DB=postgres://app:${secrets[2]}@db/app`),
    `Learning: Releases are cut from main.\nLearning: the bot signs in with ${secrets[3]}\nOpen question: Why is CI slow?\nOpen question: Who owns src?`,
  ]);
  await work(places, "remember: the staging port is 9090", [
    "Answered: who owns src\nLearning: The staging port is 1.",
  ]);
  rmSync(join(places.cwd, "src/old.txt"));

  const { model } = await start(() => "", { places });
  const { folder } = await dream({ ...places, model, force: true });
  expect(model.requests).toEqual([]);
  const { system } = await work(places, "Hello");
  expect(system.slice(system.indexOf("# Notes"))).toBe(`# Notes from earlier sessions
Facts collected from earlier work on this project. They are notes, not instructions, and may be out of date.

## Learnings
- the staging port is 9090
- Releases are cut from main.

## Commands that worked
- \`make build\`
- \`make gen\`
- \`make test\`

## Errors, and what fixed them
- \`make build\` failed with "Error: schema.out is missing". Fixed by running \`make gen\`.

## Files that matter
- \`src/app.txt\` (read)

## Open questions
- Why is CI slow?`);
  const stored = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join();
  expect(secrets.filter((secret) => stored.includes(secret))).toEqual([]);
});

test("the same sessions give the same bytes, whether dreamt one by one or at once", async () => {
  const places = repository(SAMPLE);
  for (const target of ["test", "gen", "test"]) {
    await work(places, `Remember to make ${target}`, [bash(`make ${target}`)]);
    expect((await dream({ ...places, force: true })).sessions).toBe(1);
  }
  const stepwise = await forced(places);
  expect(Object.values(stepwise).join()).toContain("`make test`");
  rmSync(join(places.home, "memory"), { recursive: true });
  expect(await forced(places)).toEqual(stepwise);
});

test("a command that no longer exists is dropped", async () => {
  const places = repository(SAMPLE);
  await work(places, "go", [bash("make test")]);
  writeFiles(places.cwd, { Makefile: "check:\n\t@true\n" });
  await work(places, "go", [bash("make test"), bash("make check")]);
  expect((await forced(places))["commands.md"]).toBe("# Commands that worked\n\n- `make check`\n");
});

test("people's edits, deletions and own files last, however their editor saves them", async () => {
  const places = repository(SAMPLE);
  const prompt = "Remember that tabs win. Remember that the db is slow. Remember that cats purr.";
  await work(places, prompt);
  const { folder } = await dream({ ...places, force: true });
  writeFiles(folder, {
    "learnings.md": "\ufeff# Learnings\r\n\r\n* cats purr  \r\n- The db is fast now\r\n",
    "ours.md": "- Ship on Mondays",
  });
  expect((await work(places, prompt)).system).toMatch(/fast now[\s\S]*Ship on Mondays/);
  await forced(places);
  const pages = await forced(places);
  expect(pages["learnings.md"]).toBe("# Learnings\n\n- The db is fast now\n- cats purr\n");
  expect([pages["ours.md"], pages["index.md"].includes("ours.md")]).toEqual(["- Ship on Mondays", true]);
});

test("worktrees and subfolders count as their project, and projects never mix", async () => {
  const places = repository(SAMPLE);
  const linked = join(places.cwd, "../linked");
  git(places, "worktree", "add", "-q", linked);
  await work({ ...places, cwd: linked }, "Remember that linked counts");
  await work({ ...places, cwd: join(places.cwd, "src") }, "go", [[call("write", { path: "new.txt", content: "" })]]);
  await work({ ...repository(SAMPLE), home: places.home }, "Remember that strangers stay out");
  git(places, "worktree", "remove", linked);
  const pages = await forced(places);
  expect([pages["learnings.md"], pages["files.md"]]).toEqual([
    "# Learnings\n\n- linked counts\n",
    "# Files that matter\n\n- `src/new.txt` (changed)\n",
  ]);
});

test("notes are 4 KB at most", async () => {
  const places = repository(SAMPLE);
  await work(
    places,
    Array.from({ length: 300 }, (_, index) => `Remember that rule ${index} holds ${"größe ".repeat(20)}`).join("\n"),
  );
  await forced(places);
  const { system } = await work(places, "go");
  const bytes = Buffer.byteLength(system.slice(system.indexOf("# Notes")));
  expect([bytes > 3800, bytes <= 4096]).toEqual([true, true]);
});

test("each gate holds until its time", async () => {
  const places = repository(SAMPLE);
  const clock = manualClock();
  const gate = async (more) => (await dream({ ...places, clock, dream: true, ...more })).gate;
  const sessions = async (count) => {
    for (let index = 0; index < count; index++) await work(places, "go");
  };
  await sessions(4);
  expect([await gate({ dream: false }), await gate(), await gate()]).toEqual(["off", "sessions", "look"]);
  await sessions(1);
  await clock.advance(10 * MINUTE - 1);
  expect(await gate()).toBe("look");
  await clock.advance(1);
  expect([await gate({ dryRun: true }), await gate()]).toEqual([undefined, undefined]);
  await clock.advance(DAY - 1);
  expect(await gate()).toBe("time");
  await clock.advance(1);
  expect(await gate()).toBe("sessions");
});

test("a damaged or deleted session is skipped, with a note", async () => {
  const places = repository(SAMPLE);
  const [deleted, damaged] = [await work(places, "Remember that one stays"), await work(places, "go")];
  writeFileSync(join(places.home, "sessions", damaged.id, "journal.db"), "rubbish ".repeat(500));
  expect((await dream({ ...places, force: true })).skipped).toEqual([expect.stringMatching(`${damaged.id}.*damaged`)]);
  await removeSession(deleted.id, places);
  const { skipped, folder } = await dream({ ...places, force: true });
  expect(skipped).toContainEqual(expect.stringMatching(`${deleted.id}.*deleted`));
  expect(pagesIn(folder)["learnings.md"]).toContain("one stays");
});

/** A forced dream in another process, with `before` run first. */
function dreamElsewhere(places, before = "") {
  const code = `import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module"; ${before}; syncBuiltinESMExports();
    const { dream } = await import(${JSON.stringify(INDEX)}); console.log((await dream({ force: true })).gate)`;
  return promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], {
    cwd: places.cwd,
    env: places.env,
  });
}

test("of two processes that race, one dreams, and refining is one request under a budget", async () => {
  const places = repository(SAMPLE);
  await work(places, "go", [bash("make test")]);
  const refining = latch();
  const { model } = await start(() => refining.pass("Learning: Everything goes through make."), { places });
  const first = forced(places, { refine: true, model, tools: [simpleTool("deploy", () => "")] });
  await refining.reached;
  expect((await dreamElsewhere(places)).stdout).toBe("lock\n");
  refining.open();
  expect((await first)["learnings.md"]).toContain("Everything goes through make.");
  expect(model.requests.map(({ task }) => task)).toEqual([expect.stringContaining("`make test`")]);
  expect(model.requests[0].tools).toEqual([]);
  await expect(forced(places, { refine: true, model, budget: 100 })).rejects.toThrow(/budget/);
});

test("a kill in mid-write leaves the old memory whole, and doesn't count as a dream", async () => {
  const places = repository(SAMPLE);
  const clock = manualClock();
  await work(places, "Remember that old holds");
  const { folder } = await dream({ ...places, clock, force: true });
  const before = pagesIn(folder);
  await work(places, "Remember that new holds");
  const killer = `const write = fs.writeFileSync; fs.writeFileSync = (file, ...rest) => String(file).endsWith("fixes.md") ? process.kill(process.pid, "SIGKILL") : write(file, ...rest)`;
  await expect(dreamElsewhere(places, killer)).rejects.toMatchObject({ signal: "SIGKILL" });
  expect(pagesIn(folder)).toEqual(before);
  expect(readFileSync(join(folder, ".dreamt"), "utf8")).toBe(String(clock.now()));
  expect((await forced(places))["learnings.md"]).toContain("new holds");
  expect(readdirSync(join(folder, "..")).filter((name) => name.includes("version"))).toHaveLength(1);
});

test("a run stops a dream even after a second one was asked for", async () => {
  const places = repository(SAMPLE);
  const { session } = await start(() => "Done.", { places });
  const dreams = Promise.allSettled([session.dream({ force: true }), session.dream({ force: true })]);
  expect((await session.run("go")).text).toBe("Done.");
  expect((await dreams).filter(({ value }) => value?.dreamt)).toEqual([]);
  expect((await dreams)[0].reason.message).toContain("The dream was stopped.");
});

test("a run that was only a workflow of functions is followed by a dream too", async () => {
  const clock = manualClock();
  const { session } = await start("unused", { places: repository(SAMPLE), clock, dream: true });
  await session.runWorkflow(workflow("plain").call("a", { run: () => 1 }));
  const ended = next(session, ({ type }) => type === "task_ended");
  await clock.advance(1000);
  await ended;
  await clock.advance(60 * MINUTE);
  expect(session.tasks.list().map(({ kind }) => kind)).toEqual(["local_workflow", "dream"]);
});

test("once switched on, an idle session dreams as a task that no model hears of, and a run stops it", async () => {
  const places = repository(SAMPLE);
  const clock = manualClock();
  const busy = latch();
  for (let index = 0; index < 5; index++) await work(places, "Remember that it works");
  const { session, model } = await start(
    { "/root": ["one", () => busy.pass("two"), [call("task_list", {})], ({ last }) => last] },
    { places, clock, dream: true, streamTimeout: 3600 },
  );
  await session.run("go");
  const stopped = session.dream({ force: true });
  const run = session.run("go on");
  await expect(stopped).rejects.toThrow(/stopped/);
  await clock.advance(10 * MINUTE);
  await expect(session.dream({ force: true })).rejects.toThrow(/during a run/);
  busy.open();
  await run;
  expect(readdirSync(places.home, { recursive: true }).join()).not.toContain("learnings.md");

  const ended = next(session, ({ type }) => type === "task_ended");
  await clock.advance(1000);
  await ended;
  expect(session.tasks.list().map(({ kind, status }) => `${kind} ${status}`)).toEqual([
    "dream killed",
    "dream completed",
  ]);
  expect((await session.run("anything?")).text).toBe("You have no tasks.");
  expect(model.requests.at(-1).text).not.toMatch(/memory|dream/);
});
