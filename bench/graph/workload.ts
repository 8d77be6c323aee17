import { join } from "node:path";
import { median, run } from "../race.ts";
import type { Row, Workload } from "../report.ts";
import { criticalPath, SHAPES } from "./shapes.js";

const PEERS = ["LangGraph StateGraph", "LangGraph functional", "Mastra"];
const WARM_UP = 20;

/** A prompt is the time that its answer takes. */
async function sample(engine: string, shape: string, count: number, requests = 0) {
  const program = join(import.meta.dirname, "contestant.js");
  const job = { requests, script: ({ task }: { task: string }) => ({ text: "done", delayMs: Number(task) }) };
  const { stdout, rss } = await run((url) => [program, url, "0", engine, shape, String(count)], job);
  return { ms: Number(stdout), rss };
}

async function compare(rounds: number, shape: string, count: number, { requests = 0, unit = 1 } = {}) {
  const times = new Map<string, number[]>(["covey", ...PEERS].map((engine) => [engine, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [engine, all] of times) all.push((await sample(engine, shape, count, requests)).ms / unit);
  }
  const { covey = Number.NaN, ...others } = Object.fromEntries(
    [...times].map(([engine, all]) => [engine, median(all)]),
  );
  return { covey, others };
}

export const graph: Workload = async ({ quick, rounds }) => {
  const rows: Row[] = [];
  for (const [shape, count] of [
    ["chains", 20],
    ["random", 60],
  ] as const) {
    const job = { requests: WARM_UP + count, unit: criticalPath(SHAPES[shape](count)) / 100 };
    const name = `Makespan over critical path, ${count} agent nodes (${shape})`;
    rows.push({ name, unit: "%", ...(await compare(rounds, shape, count, job)), target: { most: 103 } });
  }
  for (const shape of ["line", "layers", "wide"]) {
    const { covey, others } = await compare(rounds, shape, 1000);
    const [[of] = []] = Object.entries(others).sort(([, a], [, b]) => a - b);
    rows.push({ name: `1,000 empty function nodes (${shape})`, unit: "ms", covey, others, target: { most: 0.5, of } });
    if (shape !== "line") continue;
    // By default each function's start is committed first, so a line takes one commit a node.
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) times.push((await sample("covey, idempotent", shape, 1000)).ms);
    const name = "1,000 empty function nodes (line, idempotent)";
    rows.push({ name, unit: "ms", covey: median(times), others, target: { most: 0.5, of } });
  }
  const count = quick ? 20_000 : 100_000;
  const [small, large] = [await sample("covey", "layers", count / 10), await sample("covey", "layers", count)];
  const name = `${count.toLocaleString("en")} empty function nodes`;
  const tenth = (value: number) => ({
    others: { "a tenth as many": value },
    target: { most: 12, of: "a tenth as many" },
  });
  rows.push({ name: `${name}: time`, unit: "ms", covey: large.ms, ...tenth(small.ms) });
  rows.push({ name: `${name}: memory`, unit: "MB", covey: large.rss, ...tenth(small.rss) });
  return rows;
};
