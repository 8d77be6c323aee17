import { parseArgs } from "node:util";
import { planOf, shrink, simulate } from "./simulate.ts";

const USAGE = `Usage: npm run simulate -- OPTIONS
  --seeds N [--from S]   simulate N seeds, and count what they exercised; --bail stops at a failure
  --replay S [--shrink]  print the events of one seed, or of the smallest plan that fails like it
  --kills N [--from S]   kill real processes N times
  --plant                plant bugs in a copy of the source, and expect each to be caught`;

const MOST_FAILURES = 10;

const [text, flag] = [{ type: "string" }, { type: "boolean" }];
const { values } = parseArgs({
  options: { seeds: text, from: text, replay: text, kills: text, shrink: flag, plant: flag, bail: flag },
});
const [seeds, kills, replayed, from = 1] = ["seeds", "kills", "replay", "from"].map(numberOf);
const counts = new Map();
const count = (name) => counts.set(name, (counts.get(name) ?? 0) + 1);

if (replayed !== undefined) await replay(replayed);
else if (values.plant) await plant();
else if (seeds) await timed("seed", () => runSeeds());
else if (kills) await timed("kill", () => runKills());
else quit(USAGE);

async function runSeeds() {
  let failures = 0;
  for (let seed = from; seed < from + seeds && failures < (values.bail ? 1 : MOST_FAILURES); seed++) {
    const { failure } = await simulate(await planOf(seed), count);
    count("seed");
    if (!failure) continue;
    failures++;
    fail(`Seed ${seed}: ${failure.message.split("\n")[0]}\n  npm run simulate -- --replay ${seed} --shrink`);
  }
}

async function runKills() {
  const { survive } = await import("./kills.ts");
  for (let seed = from; (counts.get("kill") ?? 0) < kills; seed++) {
    try {
      await survive(seed, count);
    } catch (error) {
      return fail(`Seed ${seed}: ${error.stack}\n  npm run simulate -- --kills 1 --from ${seed}`);
    }
  }
}

async function replay(seed) {
  const plan = (values.shrink && (await shrink(seed))) || (await planOf(seed));
  const { failure, trace } = await simulate(plan);
  console.log(JSON.stringify(plan));
  for (const { seq = "", time = "", agent = "", type, usage: _, ...rest } of trace) {
    const facts = JSON.stringify(rest.body?.content?.map((part) => part.input ?? part.text) ?? rest);
    console.log(seq, `${time}ms`, agent, type, rest.calls?.map(({ tool }) => tool).join() ?? "", facts.slice(0, 240));
  }
  if (failure) fail(failure.stack);
}

async function plant() {
  const { BUGS, hunt } = await import("./plant.ts");
  for (const [name, bug] of Object.entries(BUGS)) {
    const report = await hunt(bug);
    if (report.includes(bug.breaks)) console.log(`Caught ${name}. ${report}`);
    else fail(`Missed ${name}. ${report}`);
  }
}

async function timed(unit, work) {
  const start = performance.now();
  await work();
  const ms = performance.now() - start;
  for (const name of [...counts.keys()].sort()) console.log(`${String(counts.get(name)).padStart(10)}  ${name}`);
  const verdict = process.exitCode ? "FAILED" : "All promises held";
  console.log(`${verdict}: ${counts.get(unit)} ${unit}s in ${(ms / 1000).toFixed(1)} s.`);
}

function numberOf(name) {
  if (values[name] === undefined) return undefined;
  return /^\d+$/.test(values[name]) ? Number(values[name]) : quit(`--${name} takes a whole number.`);
}

function fail(message) {
  console.log(message);
  process.exitCode = 1;
}

function quit(message) {
  console.error(message);
  process.exit(2);
}
