/** The same fan-out inside real Pi, through Covey and through pi-subagents' in-process mode. */
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, type Script, toFullMove } from "../src/testing/script.ts";
import install from "../test/interop/install.ts";
import { MODULES, offline } from "../test/interop/programs.ts";
import { children, fanOut } from "./jobs.ts";
import { type Job, median, run, type Sample, scratch } from "./race.ts";
import type { Row, Workload } from "./report.ts";

const COUNT = 64;
const LATENCY_MS = 200;
const PEER = "pi-subagents";

const EXTENSIONS = { covey: join(import.meta.dirname, ".."), [PEER]: join(MODULES, PEER) };

/** Its root starts all children by one script, and each stays in Pi's process. */
const peerRoot: Script = ({ step, last }) => {
  if (step > 0) {
    assert.equal(new Set(last.match(/Finished [^.]*?job \d+/g)).size, COUNT, `Answers are missing: ${last}`);
    return "Done.";
  }
  const jobs = Array.from({ length: COUNT }, (_, n) => ({
    key: `k${n}`,
    agent: "delegate",
    task: `job ${n}`,
    async: false,
  }));
  const script = `return (await runs.all(${JSON.stringify(jobs)})).map(({ output }) => output);`;
  return { text: `\`\`\`js workflow\n${script}\n\`\`\``, calls: [call("subagent", { workflow: true, async: false })] };
};

const peerJob: Job = {
  ...fanOut(COUNT),
  async script(request) {
    const script = request.tools.includes("subagent") ? peerRoot : children(COUNT).script;
    return { ...toFullMove(await script(request)), delayMs: LATENCY_MS };
  },
};

/** Both may run all children at once. */
async function runPi(name: keyof typeof EXTENSIONS, places: ReturnType<typeof scratch>): Promise<Sample> {
  const settings = join(places.home, ".pi/agent/extensions/subagent");
  mkdirSync(settings, { recursive: true });
  writeFileSync(join(settings, "config.json"), JSON.stringify({ globalConcurrencyLimit: COUNT }));
  writeFileSync(join(places.data, "config.json"), JSON.stringify({ maxRunning: COUNT }));
  const pi = (url: string) => {
    offline(places.home, url);
    return [join(MODULES, ".bin/pi"), "--model", "mock/m", "-e", EXTENSIONS[name], "-p", "Start."];
  };
  return await run(pi, name === PEER ? peerJob : fanOut(COUNT, LATENCY_MS), places);
}

export const piExtension: Workload = async ({ rounds }) => {
  install();
  using own = scratch();
  using peers = scratch();
  const pairs: [Sample, Sample][] = [];
  // The first round only fills Pi's caches.
  for (let round = 0; round <= rounds; round++) pairs.push([await runPi("covey", own), await runPi(PEER, peers)]);
  const row = (measure: keyof Sample, name: string, unit: string): Row => {
    const of = (side: 0 | 1) => median(pairs.slice(1).map((pair) => pair[side][measure]));
    return {
      name: `In Pi, fan-out of ${COUNT} at ${LATENCY_MS} ms: ${name}`,
      unit,
      covey: of(0),
      others: { [PEER]: of(1) },
    };
  };
  const target = { most: 1 / 3, of: PEER };
  return [
    { ...row("wall", "wall time", "s"), target },
    { ...row("cpu", "CPU", "s"), target },
    row("rss", "memory", "MB"),
  ];
};
