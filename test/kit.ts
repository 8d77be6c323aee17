/** What the tests of whole sessions share: real folders and journals, and a scripted model. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import * as z from "zod";
import { defineTool, openSession } from "../src/index.ts";
import { byAgent, call, scriptedModel } from "../src/testing/index.ts";

export function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** A workspace, a data folder and a cleared environment, removed after the test. */
export function scratch(files = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "covey-test-")));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const [cwd, home, user] = ["work", "data", "user"].map((name) => join(top, name));
  for (const folder of [cwd, user]) mkdirSync(folder);
  writeFiles(cwd, files);
  return { cwd, home, env: { PATH: process.env.PATH, HOME: user, COVEY_HOME: home } };
}

export function git({ cwd, env }, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8" }).trim();
}

export function repository(files) {
  const places = scratch(files);
  git(places, "init", "-qb", "main");
  git(places, "add", "-A");
  git(places, "commit", "-qm", "Start");
  return places;
}

/** A session on a scripted model. The test fails if any request was one that a provider would reject. */
export async function start(script, { places = scratch(), modelOptions, ...options } = {}) {
  const model = scriptedModel(typeof script === "function" ? script : byAgent(script), {
    clock: options.clock,
    ...modelOptions,
  });
  const session = await openSession({ ...places, model, ...options });
  onTestFinished(async () => {
    await session.close();
    expect(model.rejected).toEqual([]);
  });
  const requestsOf = (agent) => model.requests.filter((request) => request.agent === agent);
  return { session, model, places, requestsOf, lastOf: (agent) => requestsOf(agent).at(-1) };
}

export const spawn = (name, more = {}) => call("spawn_agent", { task_name: name, message: `Job of ${name}`, ...more });

export const count = (text, part) => text.split(part).length - 1;

export const eventsOf = (session) => Array.fromAsync(session.events());

/** The next event that fits. */
export function next(session, fits) {
  return new Promise((resolve) => {
    const subscription = session.subscribe((event) => {
      if (!fits(event)) return;
      subscription[Symbol.dispose]();
      resolve(event);
    });
  });
}

/** A point that a script or a tool stops at until the test opens it. */
export function latch() {
  const reached = Promise.withResolvers();
  const opened = Promise.withResolvers();
  const pass = async (value) => {
    reached.resolve();
    await opened.promise;
    return value;
  };
  return { reached: reached.promise, open: opened.resolve, pass };
}

export const simpleTool = (name, run, more = {}) =>
  defineTool({ name, description: name, input: z.looseObject({}), run, ...more });

export function isAlive(pid) {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}
