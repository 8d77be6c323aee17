/** Spawns many agents at once through the default 16 slots, and prints what they cost. */
import { liveBytes, open } from "./covey-session.js";

const [warmUp, count] = process.argv.slice(4).map(Number);

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function work(agents) {
  for (let n = 0; n < agents; n++) session.spawn({ message: `job ${n}` });
  for (let n = 0; n < agents; n++) {
    const { stop_reason, error } = await session.waitAny();
    if (stop_reason !== "done") throw new Error(error ?? stop_reason);
  }
}

await using session = await open();
await work(warmUp);
const before = liveBytes();

const fifth = count / 5;
const marks = [];
let finished = 0;
session.subscribe(({ type }) => type === "agent_result" && ++finished % fifth === 0 && marks.push(cpuMs()));
await work(count);

const idleBytes = (liveBytes() - before) / count;
const [earlyMs, lateMs] = [(marks[1] - marks[0]) / fifth, (marks[4] - marks[3]) / fifth];
console.log(JSON.stringify({ idleBytes, earlyMs, lateMs, events: session.state.seq }));
