/** Keeps one session at work, a round every few seconds, and prints what the process holds after each. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codingTools } from "../../dist/lib/index.js";
import { liveBytes, open } from "./covey-session.js";

const [rounds, roundMs, roundsPerSample] = process.argv.slice(4).map(Number);

/** Its length tells this process's commands from another's. */
const SLEEP = `sleep 600.${process.pid}`;

async function ends(agent, expected) {
  const { stop_reason, error } = await agent.wait();
  assert.equal(stop_reason, expected, `${agent.path}: ${error}`);
}

async function cutOff(message, action, expected) {
  const agent = session.spawn({ message });
  await sleep(roundMs / 4);
  await agent[action]();
  await ends(agent, expected);
  return agent;
}

async function round(n) {
  const { status, error } = await session.run(`delegate ${n}`);
  assert.equal(status, "completed", error);
  const [interrupted] = await Promise.all([
    cutOff("hang", "interrupt", "interrupted"),
    cutOff(SLEEP, "stop", "stopped"),
    ends(session.spawn({ message: "shell" }), "done"),
    ends(session.spawn({ message: `flaky ${n}` }), "done"),
    ends(session.spawn({ message: "refused" }), "error"),
  ]);
  await interrupted.send("A note.");
  await interrupted.followUp("answer");
  await ends(interrupted, "done");
}

/** Those that Covey started, and any command that outlived its parent. */
function processes() {
  const lines = execFileSync("ps", ["-Ao", "ppid=,args="], { encoding: "utf8" }).split("\n");
  const isOurs = (line) => Number.parseInt(line, 10) === process.pid || line.includes(SLEEP);
  return lines.filter((line) => isOurs(line) && !line.includes("ppid=")).length;
}

// A small window makes the root compact its history now and then, as in a long session.
await using session = await open({ tools: codingTools(), contextWindow: 16_000 });
const start = performance.now();
for (let n = 1; n <= rounds; n++) {
  await round(n);
  await sleep(Math.max(0, start + n * roundMs - performance.now()));
  if (n % roundsPerSample !== 0) continue;
  const held = {
    seconds: Math.round((performance.now() - start) / 1000),
    agents: session.state.agents.size,
    live: liveBytes(),
    rss: process.memoryUsage.rss(),
    handles: readdirSync("/dev/fd").length + process.getActiveResourcesInfo().length,
    processes: processes(),
  };
  console.log(JSON.stringify(held));
}
