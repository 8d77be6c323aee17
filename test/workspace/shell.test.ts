import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { bash } from "../../src/extensions/coding/tools/bash.ts";
import { eventually, setUp } from "./shell-fixture.ts";

const hurried = { ...systemClock, after: (ms, action) => systemClock.after(ms === 2_000 ? 50 : ms, action) };

/** Runs a command from a process of its own. */
function host({ env, workspace, data }, command, { mode = "workspace", stdio = "inherit" } = {}) {
  const source = (path) => JSON.stringify(new URL(`../../src/${path}.ts`, import.meta.url));
  const options = JSON.stringify({ workspace, mode, file: join(data, "host.log"), timeoutMs: 600_000 });
  const script = `
      import { createShell } from ${source("workspace/shell/shell")};
      import { systemClock } from ${source("core/clock")};
      await using shell = createShell({ env: process.env, hidden: [], clock: systemClock });
      await shell.run(process.argv[1], { ...${options}, signal: new AbortController().signal });`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, command], { env, stdio });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

describe.each(["full", "workspace"])("in %s mode", (mode) => {
  test("output comes in order, with no input, in the workspace", async () => {
    const { run, root } = setUp();
    const command = 'echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; cat; pwd; echo "$VALUE"; exit 7';
    expect(await run(command, { mode, env: { VALUE: "$(no)" } })).toEqual({
      exitCode: 7,
      excerpt: `1\n2\n3\n4\n${root}\n$(no)\n`,
      whole: true,
      timedOut: false,
      blocked: [],
    });
  });

  test("a command has the user's terminal type and colours, on which a project's tests can depend", async () => {
    const { run } = setUp({ env: { TERM: "xterm-256color" } });
    const { excerpt } = await run("printenv TERM NO_COLOR", { mode });
    expect(excerpt).toBe("xterm-256color\n");
  });

  test("long output keeps both ends and points to a private file", async () => {
    const { run, data } = setUp();
    const file = join(data, "long.log");
    const { excerpt, whole } = await run("seq 100000", { mode, file });
    expect(whole).toBe(false);
    expect(excerpt).toMatch(/^1\n2\n.*bytes left out.*long\.log.*\n100000\n$/s);
    expect(excerpt.length).toBeLessThan(16_000);
    expect(readFileSync(file, "utf8").split("\n")).toHaveLength(100_001);
    expect(statSync(file).mode & 0o077).toBe(0);
  });

  test("what a command leaves running is ended, even if it ignores SIGTERM", async () => {
    const { run, shell, processes } = setUp();
    await shell.sandboxed();
    const before = processes();
    expect(await run("sleep 600 & trap '' TERM; sleep 600 &", { mode })).toMatchObject({ exitCode: 0 });
    await eventually(() => processes().every((pid) => before.includes(pid)));
  });

  test("a time limit ends a command", async () => {
    const { run } = setUp();
    expect(await run("sleep 600", { mode, timeoutMs: 100 })).toMatchObject({ timedOut: true });
  });

  test("a command that ignores SIGTERM is killed", async () => {
    const { start } = setUp({ clock: hurried });
    const { stop } = await start("trap '' TERM; echo ready; sleep 600", { mode });
    expect((await stop()).exitCode).toBe(143);
  });

  test("an aborted command can clean up, and keeps its output", async () => {
    const { start } = setUp();
    const { stop } = await start("trap 'echo bye; exit' TERM; echo ready; sleep 600 & wait", { mode });
    expect(await stop()).toMatchObject({
      excerpt: expect.stringMatching(/^ready\nbye\n/),
      exitCode: 143,
      timedOut: false,
    });
  });

  test("disposing the shell leaves no process or temp folder", async () => {
    const { start, run, shell, processes, env } = setUp();
    const { result } = await start("sleep 600 & echo ready; sleep 600", { mode });
    expect(processes()).not.toEqual([]);
    await shell[Symbol.asyncDispose]();
    expect((await result).exitCode).not.toBe(0);
    await eventually(() => processes().length === 0);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
    await expect(run("true", { mode })).rejects.toThrow("closed");
  });

  test("commands end when Covey is killed", async () => {
    const scratch = setUp();
    const child = host(scratch, "trap '' TERM HUP; sleep 600 & touch started; sleep 600", { mode });
    await eventually(() => existsSync(join(scratch.root, "started")));
    child.kill("SIGKILL");
    await eventually(() => scratch.processes().length === 0);
  });

  test("nothing keeps the process alive after the shell is disposed", async () => {
    const child = host(setUp(), "true", { mode });
    await eventually(() => child.exitCode === 0);
  });
});

test("the next session removes the temporary files of a killed one, and no others", async () => {
  const scratch = setUp();
  const { root, env, run, shell } = scratch;
  const start = async (name) => {
    const child = host(scratch, `mkdir -m 500 $TMPDIR/locked; touch ~/cache ${name}; sleep 600`);
    await eventually(() => existsSync(join(root, name)));
    return child;
  };
  mkdirSync(join(env.TMPDIR, "covey-theirs"));
  await start("living");
  const others = readdirSync(env.TMPDIR);
  const killed = await start("killed");
  killed.kill("SIGKILL");
  await once(killed, "exit");
  expect(readdirSync(env.TMPDIR)).toHaveLength(3);
  await run("true");
  await shell[Symbol.asyncDispose]();
  expect(readdirSync(env.TMPDIR)).toEqual(others);
});

test("a sandboxed command gets no descriptor that Covey inherited", async () => {
  const scratch = setUp();
  const outside = join(scratch.base, "outside");
  const file = openSync(outside, "w");
  onTestFinished(() => closeSync(file));
  const stdio = Array.from({ length: 61 }, (_, fd) => ([7, 40, 60].includes(fd) ? file : "ignore"));
  await once(host(scratch, "for fd in 7 40 60; do echo leak >&$fd; done; echo ran > ran", { stdio }), "exit");
  expect(readFileSync(join(scratch.root, "ran"), "utf8")).toBe("ran\n");
  expect(readFileSync(outside, "utf8")).toBe("");
});

test("a command that can't start is refused with the cause", async () => {
  const { run, workspace, base } = setUp();
  await expect(run("echo \0")).rejects.toThrow("NUL");
  await expect(run("x".repeat(200_000))).rejects.toThrow("Write it to a file");
  await expect(run("true", { workspace: { ...workspace, root: join(base, "gone") } })).rejects.toThrow("no longer");
});

describe("the bash tool", () => {
  async function call(input, { shell, workspace, data }) {
    const file = join(data, "b1.log");
    const runJob = (job) => job.run({ id: "b1", file, signal: new AbortController().signal });
    const output = await bash.run(bash.parse(input), { shell, workspace, mode: "full", runJob });
    return { ...output, kept: existsSync(file) };
  }

  test("reports failure, and keeps only a file that it points to", async () => {
    const scratch = setUp();
    const results = [];
    for (const input of [{ command: "echo no; exit 3" }, { command: "sleep 600", timeout_ms: 50 }]) {
      results.push(await call(input, scratch));
    }
    expect(results).toEqual([
      { text: "no\n[Exit code 3.]", failed: true, kept: false },
      { text: "(no output)\n[Killed at its time limit of 50 ms.]", failed: true, kept: false },
    ]);
    expect(await call({ command: "seq 100000" }, scratch)).toMatchObject({ failed: false, kept: true });
  });

  test("a service goes to the background", async () => {
    const runJob = async (job, { background }) => ({ text: `${job.kind.name} ${job.service} ${background}` });
    expect(await bash.run({ command: "serve", service: true }, { runJob })).toEqual({ text: "local_shell true true" });
  });

  test("a blank reason is no escalation", () => {
    expect(bash.access(bash.parse({ command: "ls", escalate: " " }))).toEqual({ kind: "shell", command: "ls" });
  });

  test("its schema is small", () => {
    const { name, description, inputSchema } = bash;
    expect(JSON.stringify({ name, description, inputSchema }).length).toBeLessThan(750);
  });
});

test("a key that a command prints reaches neither its result nor its file, however it is cut", async () => {
  const { run, data } = setUp({ secrets: ["sk-0123456789abcdef"] });
  const file = join(data, "out.log");
  const { excerpt } = await run("printf 'é sk-01234'; sleep 0.1; printf '56789abcdef sk-0'", { file, mode: "full" });
  expect([excerpt, readFileSync(file, "utf8")]).toEqual(Array(2).fill("é [redacted] sk-0"));
});
