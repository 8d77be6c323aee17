import assert from "node:assert/strict";
import { command, program } from "../contestants/index.ts";
import { children, oneAnswer } from "../jobs.ts";
import { median, run, scratch } from "../race.ts";
import type { Workload } from "../report.ts";

/** These run before memory is first read, so that compiled code doesn't count as agents. */
const WARM_UP = 200;

async function manyAgents(count: number, places?: ReturnType<typeof scratch>) {
  const sample = await run(program("covey-scale", String(WARM_UP), String(count)), children(WARM_UP + count), places);
  const printed: Record<"idleBytes" | "earlyMs" | "lateMs" | "events", number> = JSON.parse(sample.stdout);
  return { ...sample, ...printed };
}

export const scale: Workload = async ({ quick }) => {
  const count = quick ? 2000 : 10_000;
  const { rss, idleBytes, earlyMs, lateMs } = await manyAgents(count);
  const name = `${count.toLocaleString("en")} agents through 16 slots`;
  const steady = { others: { "second fifth": earlyMs }, target: { most: 1.25, of: "second fifth" } };
  return [
    { name: `${name}: memory`, unit: "MB", covey: rss, target: { most: 300 } },
    { name: `${name}: CPU an agent in the last fifth`, unit: "ms", covey: lateMs, ...steady },
    { name: "Memory of an idle agent", unit: "B", covey: idleBytes, target: { most: 2000 } },
  ];
};

export const resume: Workload = async ({ quick, rounds }) => {
  using places = scratch();
  const { events } = await manyAgents(quick ? 1000 : 5200, places);
  assert(quick || events >= 100_000, `The session has only ${events} events.`);
  const seconds: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const { firstRequest } = await run(command("resume", "last", "Go on.", "--budget", "1000M"), oneAnswer, places);
    seconds.push(firstRequest);
  }
  const name = `Resume of ${events.toLocaleString("en")} events, to the first request`;
  return [{ name, unit: "s", covey: median(seconds), target: quick ? undefined : { most: 1 } }];
};
