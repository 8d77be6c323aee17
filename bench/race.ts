/** Runs contestants against a scripted model, each in a process of its own, and measures them from outside. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Script, startModelServer } from "../src/testing/index.ts";

/** GNU time also counts the CPU of a process's children. */
export const TIME = process.platform === "darwin" ? "gtime" : "time";

export interface Job {
  script: Script;
  /** How many requests every contestant must make. */
  requests: number;
  /** The size of each result of a library's `read` tool. */
  resultBytes?: number;
  /** Fills the workspace. */
  prepare?(workspace: string): void;
}

/** The arguments for `node`, given the model server's URL. */
export type Contestant = (url: string, job: Job) => string[];

export interface Sample {
  /** Seconds. */
  wall: number;
  cpu: number;
  /** From the start of the process to the arrival of its first request. */
  firstRequest: number;
  /** Megabytes. */
  rss: number;
  /** Bytes in Covey's data folder afterwards. */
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
export async function run(contestant: Contestant, job: Job, kept?: ReturnType<typeof scratch>) {
  using own = kept ? undefined : scratch();
  const { top, workspace, home, data } = kept ?? own ?? assert.fail();
  job.prepare?.(workspace);
  let first = Number.NaN;
  const script: Script = (request) => {
    first ||= performance.now();
    return job.script(request);
  };
  await using server = await startModelServer(script, { record: false });
  const keys = { ANTHROPIC_API_KEY: "dummy-key", OPENAI_API_KEY: "dummy-key" };
  const env = { PATH: process.env.PATH, HOME: home, COVEY_HOME: data, PI_OFFLINE: "1", DO_NOT_TRACK: "1", ...keys };
  const report = join(top, "time");
  const args = ["-f", "%U %S %M", "-o", report, process.execPath, ...contestant(server.url, job)];

  const start = performance.now();
  const running = promisify(execFile)(TIME, args, { cwd: workspace, env, maxBuffer: Number.POSITIVE_INFINITY });
  running.child.stdin?.end();
  const { stdout } = await running.finally(() => assert.deepEqual(server.rejected.slice(0, 3), []));
  const wall = (performance.now() - start) / 1000;

  assert.equal(server.usage.requests, job.requests, `${server.usage.requests} requests, not ${job.requests}: ${args}`);
  const [user = 0, system = 0, kibibytes = 0] = readFileSync(report, "utf8").split(" ").map(Number);
  const sample: Sample = {
    wall,
    cpu: user + system,
    firstRequest: (first - start) / 1000,
    rss: (kibibytes * 1024) / 1e6,
    disk: bytesIn(data),
  };
  return { ...sample, stdout };
}

/** The contestants take turns, so that a change in the machine's load hits them alike. */
export async function race(contestants: Record<string, Contestant>, job: Job, rounds: number) {
  const entries = Object.entries(contestants).map(([name, start]) => ({ name, start, samples: [] as Sample[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { start, samples } of entries) samples.push(await run(start, job));
  }
  /** Each contestant's median of one measure, as the figures of a row. */
  return (measure: keyof Sample, scale = 1) => {
    const medians = entries.map(({ name, samples }) => [name, median(samples.map((each) => each[measure])) * scale]);
    const { covey, ...others } = Object.fromEntries(medians);
    return { covey: covey as number, others: others as Record<string, number> };
  };
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

function bytesIn(folder: string): number {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}
