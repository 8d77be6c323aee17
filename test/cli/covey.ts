/** The command as a real process, with a cleared environment and a scripted model on loopback. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { byAgent, startModelServer } from "../../src/testing/index.ts";
import { scratch } from "../kit.ts";

export const MAIN = join(import.meta.dirname, "../../src/cli/main.ts");

/** Spares each process the stripping of types. */
export const CACHED = { NODE_COMPILE_CACHE: join(import.meta.dirname, "../../node_modules/.cache/cli-tests") };

/** Resolves when the process has ended. Meanwhile, `child` is the process. */
export function covey({ cwd, env }, args, { input = "", through = "", main = MAIN } = {}) {
  const command = [process.execPath, main, ...args];
  const [file, ...rest] = through ? ["bash", "-c", `set -o pipefail; ${through}`, "bash", ...command] : command;
  const child = spawn(file, rest, { cwd, env: { ...env, ...CACHED } });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.on("error", () => {}).end(input);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  return Object.assign(ended, { child });
}

export async function serve(script, places = scratch()) {
  const server = await startModelServer(typeof script === "function" ? script : byAgent(script));
  onTestFinished(async () => {
    await server[Symbol.asyncDispose]();
    expect(server.rejected).toEqual([]);
  });
  const served = { ...places, env: { ...places.env, COVEY_MODEL: "compatible/m", COVEY_BASE_URL: server.url } };
  return { server, places: served, cli: (...args) => covey(served, args) };
}

export const jsonLines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

export const idIn = (stderr) => /ession (\w+)/.exec(stderr)[1];

/** The arguments of the command that a stopped run says will go on. */
export const nextIn = (stderr) =>
  /To go on: covey (.*)/
    .exec(stderr)[1]
    .match(/"[^"]*"|\S+/g)
    .map((word) => word.replaceAll('"', ""));
