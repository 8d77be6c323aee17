/** Spawns many agents at once through the default 16 slots, and prints what they cost. */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { open } from "./covey-session.js";

const [warmUp, count] = process.argv.slice(4).map(Number);

function liveBytes() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return getHeapStatistics().used_heap_size;
}

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Returns the CPU time so far at each result. */
async function work(agents) {
  for (let n = 0; n < agents; n++) session.spawn({ message: `job ${n}` });
  const times = [];
  while (times.length < agents) {
    const { stop_reason, error } = await session.waitAny();
    if (stop_reason !== "done") throw new Error(error ?? stop_reason);
    times.push(cpuMs());
  }
  return times;
}

await using session = await open();
await work(warmUp);
const before = liveBytes();
const times = await work(count);
const idleBytes = (liveBytes() - before) / count;

const fifth = Math.floor(count / 5);
const msAnAgent = (part) => (times[part * fifth - 1] - times[(part - 1) * fifth]) / (fifth - 1);
console.log(JSON.stringify({ idleBytes, earlyMs: msAnAgent(2), lateMs: msAnAgent(5), events: session.state.seq }));
