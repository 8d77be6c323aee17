/** `kill -9` of Covey while a real program's command runs. */
import { execFile, spawn as startProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { byAgent, startModelServer } from "../../src/testing/index.ts";
import { count, isAlive, spawn } from "../kit.ts";
import { offline, RUNNERS, SHELL } from "./programs.ts";

const COVEY = join(import.meta.dirname, "../../src/cli/main.ts");

test.each(Object.keys(SHELL))("%s and its command end with a killed Covey, and a resume goes on", async (name) => {
  const play = byAgent({
    "/root": [[spawn("child", { message: "The-job" })], "Waiting", ({ text }) => `Heard ${count(text, "The-answer")}`],
    "*": [[SHELL[name]("echo $$ $PPID >> pids; exec sleep 600")], "The-answer"],
  });
  const server = await startModelServer((request) => (request.tools.length > 0 ? play(request) : "Title"));
  const top = realpathSync(mkdtempSync("/var/tmp/covey-test-"));
  const cwd = join(top, "work");
  mkdirSync(cwd);
  const env = { ...offline(join(top, "user"), server.url), COVEY_HOME: join(top, "data") };
  const flags = ["--model", "compatible/m", "--base-url", server.url, "--permissions", "full"];
  flags.push("--runner", RUNNERS[name]);
  const pids = () => readFileSync(join(cwd, "pids"), "utf8").trim().split(/\s+/);
  const covey = startProcess(process.execPath, [COVEY, "run", ...flags, "Go"], { cwd, env, stdio: "ignore" });
  onTestFinished(async () => {
    covey.kill("SIGKILL");
    await server[Symbol.asyncDispose]();
    for (const pid of pids().slice(0, 1).filter(isAlive)) process.kill(Number(pid));
    rmSync(top, { recursive: true, force: true });
  });

  await expect.poll(pids, { timeout: 120_000 }).toHaveLength(2);
  covey.kill("SIGKILL");
  await once(covey, "exit");
  await expect.poll(() => pids().filter(isAlive), { timeout: 10_000 }).toEqual([]);

  const { stdout } = await promisify(execFile)(process.execPath, [COVEY, "resume", "last", ...flags], { cwd, env });
  expect(stdout).toContain("Heard 1");
  expect(pids()).toHaveLength(2);
  expect(count(server.requests.findLast(({ agent }) => agent === "/root/child").text, "The-job")).toBe(1);
  expect(server.rejected).toEqual([]);
});
