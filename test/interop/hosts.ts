/** What the tests of real hosts share. They run the built package. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { byAgent, startModelServer } from "../../src/testing/index.ts";
import { scratch } from "../kit.ts";
import { offline } from "./programs.ts";

export const PACKAGE = join(import.meta.dirname, "../..");

/** A scripted model server, and scratch places in which the programs use it. */
export async function stage(agents, { options = (_url) => ({}) } = {}) {
  const server = await startModelServer(byAgent(agents));
  onTestFinished(async () => {
    await server[Symbol.asyncDispose]();
    expect(server.rejected).toEqual([]);
  });
  const { cwd, home, env: own } = scratch();
  const env = { ...offline(own.HOME, server.url, options(server.url)), COVEY_HOME: home };
  const run = async (program, ...args) => {
    const running = promisify(execFile)(program, args, { cwd, env, maxBuffer: 1e8 });
    running.child.stdin.end();
    onTestFinished(() => void running.child.kill());
    return (await running).stdout;
  };
  const requestsOf = (agent) => server.requests.filter((request) => request.agent === agent);
  return { server, cwd, home, env, run, requestsOf };
}

/** The results in a history, in its order. */
export const resultsIn = (text) => text.match(/(?<=<task-notification .*\n)result of \w+/g) ?? [];
