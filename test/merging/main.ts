import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { hunt } from "../simulation/plant.ts";
import { BUGS } from "./bugs.ts";
import { simulate } from "./simulate.ts";

const USAGE = `Usage: npm run simulate:merges -- OPTIONS
  --seeds N [--from S]   run N seeds, and count what they exercised; --bail stops at a failure
  --plant                plant bugs in a copy of the source, and expect each to be caught`;

const [text, flag] = [{ type: "string" }, { type: "boolean" }];
const { values } = parseArgs({ options: { seeds: text, from: text, plant: flag, bail: flag } });
const [seeds, from] = [Number(values.seeds), Number(values.from ?? 1)];

if (values.plant) await plant();
else if (Number.isInteger(seeds) && Number.isInteger(from)) await runSeeds();
else fail(USAGE);
// A job that hangs would keep the process alive.
process.exit();

async function runSeeds() {
  const exercised = [];
  for (let seed = from; seed < from + seeds && !(values.bail && process.exitCode); seed++) {
    const { failure, folder, trace } = await simulate(seed, (name) => exercised.push(name));
    if (!failure) continue;
    writeFileSync(join(folder, "trace.jsonl"), trace.map((each) => `${JSON.stringify(each)}\n`).join(""));
    fail(`Seed ${seed}: ${failure.message}\n  Its files and trace.jsonl are in ${folder}`);
  }
  for (const [name, all] of Map.groupBy(exercised.sort(), String))
    console.log(`${String(all.length).padStart(10)}  ${name}`);
  console.log(process.exitCode ? "FAILED" : `All rules held in ${seeds} seeds.`);
}

async function plant() {
  for (const [name, bug] of Object.entries(BUGS)) {
    const report = await hunt(bug, "test/merging/main.ts");
    if (bug.breaks.test(report)) console.log(`Caught ${name}. ${report}`);
    else fail(`Missed ${name}. ${report}`);
  }
}

function fail(message) {
  console.log(message);
  process.exitCode = 1;
}
