/** Runs contestants against a scripted model, each in a process of its own, and measures them from outside. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Script, startModelServer } from "../src/testing/index.ts";
import { watchTree } from "./process-tree.ts";
import { bestPeer, isPeer } from "./report.ts";

/** GNU time also counts the CPU of a process's children. */
export const TIME = process.platform === "darwin" ? "gtime" : "time";

/** A peer that takes longer than this, and isn't close to the fastest, runs in the first round only. */
const SLOW_SECONDS = 2.5;
const CLOSE = 1.1;

const ENVIRONMENT = {
  ANTHROPIC_API_KEY: "dummy-key",
  OPENAI_API_KEY: "dummy-key",
  DO_NOT_TRACK: "1",
  PI_OFFLINE: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
  LANGSMITH_TRACING: "false",
};

export interface Job {
  script: Script;
  /** How many requests every contestant must make, where that is fixed. */
  requests?: number;
  /** The size of each result of a library's `read` tool. */
  resultBytes?: number;
  /** Fills the workspace. */
  prepare?(workspace: string): void;
  /** Throws if some of the work wasn't done. */
  check?(): void;
  /** Samples the memory of all its processes together, which takes CPU from the contestant's cores. */
  wholeTree?: boolean;
}

export type Places = ReturnType<typeof scratch>;

/** The arguments for `node`, or a whole command, given the model server's URL. */
export type Contestant = (url: string, job: Job, places: Places) => string[] | { command: string[]; env: object };

export interface Sample {
  /** Seconds. */
  wall: number;
  cpu: number;
  /** From the start of the process to the arrival of its first request. */
  firstRequest: number;
  /** Megabytes. */
  rss: number;
  /** Bytes in the data folder afterwards. */
  disk: number;
}

/** A workspace, a home and a data folder that last until it is disposed of. */
export function scratch() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "covey-bench-")));
  const [workspace, home, data] = [join(top, "work"), join(top, "home"), join(top, "data")];
  for (const folder of [workspace, home, data]) mkdirSync(folder);
  return { top, workspace, home, data, [Symbol.dispose]: () => rmSync(top, { recursive: true, force: true }) };
}

/** One run. It fails unless the server's ledger shows the whole job and nothing else. */
export async function run(contestant: Contestant, job: Job, kept?: Places) {
  using own = kept ? undefined : scratch();
  const places = kept ?? own ?? assert.fail();
  const { top, workspace, home, data } = places;
  job.prepare?.(workspace);
  let first = Number.NaN;
  const script: Script = (request) => {
    first ||= performance.now();
    return job.script(request);
  };
  await using server = await startModelServer(script, { record: false });
  const launch = contestant(server.url, job, places);
  const { command, env: more } = Array.isArray(launch) ? { command: [process.execPath, ...launch], env: {} } : launch;
  const env = { PATH: process.env.PATH, HOME: home, COVEY_HOME: data, ...ENVIRONMENT, ...more };
  const report = join(top, "time");
  const args = ["-f", "%U %S %M", "-o", report, ...command];

  const start = performance.now();
  const running = promisify(execFile)(TIME, args, { cwd: workspace, env, maxBuffer: Number.POSITIVE_INFINITY });
  running.child.stdin?.end();
  using tree = job.wholeTree ? watchTree(running.child.pid ?? Number.NaN) : undefined;
  const { stdout } = await running.finally(() => assert.deepEqual(server.rejected.slice(0, 3), []));
  const wall = (performance.now() - start) / 1000;

  const { requests } = server.usage;
  assert.equal(requests, job.requests ?? requests, `${requests} requests, not ${job.requests}: ${command}`);
  job.check?.();
  const [user = 0, system = 0, kibibytes = 0] = readFileSync(report, "utf8").split(" ").map(Number);
  const sample: Sample = {
    wall,
    cpu: user + system,
    firstRequest: (first - start) / 1000,
    rss: (Math.max(kibibytes, tree?.kibibytes ?? 0) * 1024) / 1e6,
    disk: bytesIn(data),
  };
  return { ...sample, stdout };
}

/** The same job for all, each time in new places. */
export function race(contestants: Record<string, Contestant>, job: Job, rounds: number) {
  return takeTurns(Object.keys(contestants), (name) => run(contestants[name] ?? assert.fail(), job), rounds);
}

/** The contestants take turns, so that a change in the machine's load hits them alike. */
export async function takeTurns(names: string[], runOnce: (name: string) => Promise<Sample>, rounds: number) {
  const entries = names.map((name) => ({ name, samples: [] as Sample[] }));
  /** Each contestant's median of one measure, as the figures of a row. */
  const medians = (measure: keyof Sample, scale = 1) => {
    const all = entries.map(({ name, samples }) => [name, median(samples.map((each) => each[measure])) * scale]);
    const { covey, ...others } = Object.fromEntries(all);
    const once = entries.filter(({ samples }) => samples.length < rounds).map(({ name }) => name);
    return { covey: covey as number, others: others as Record<string, number>, once };
  };

  for (const { name, samples } of entries) samples.push(await runOnce(name));
  const { others: walls } = medians("wall");
  const slow = Math.max(SLOW_SECONDS, CLOSE * (walls[bestPeer(walls) ?? ""] ?? 0));
  const staying = entries.filter(({ name }) => !isPeer(name) || (walls[name] ?? 0) <= slow);
  for (let round = 1; round < rounds; round++) {
    for (const { name, samples } of staying) samples.push(await runOnce(name));
  }
  return medians;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

function bytesIn(folder: string): number {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}
