/** `npm run bench -- [--quick] [WORKLOAD...]` prints a Markdown table. docs/performance.md has the method. */
import { execFileSync, spawnSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { dashboard } from "./dashboard.ts";
import { graph } from "./graph/workload.ts";
import { TIME } from "./race.ts";
import { HEADING, lineOf, type Workload } from "./report.ts";
import { board, mail, output } from "./team/workload.ts";
import { terminal } from "./tui.ts";
import { commandFanOut, prompt, start } from "./workloads/command.ts";
import { dreaming } from "./workloads/dream.ts";
import { fork } from "./workloads/fork.ts";
import { library } from "./workloads/library.ts";
import { disk, loop } from "./workloads/loop.ts";
import { resume, scale } from "./workloads/scale.ts";
import { worktrees } from "./workloads/worktrees.ts";

const WORKLOADS: Record<string, Workload> = {
  library,
  command: commandFanOut,
  start,
  prompt,
  loop,
  disk,
  resume,
  fork,
  worktrees,
  graph,
  output,
  mail,
  board,
  dream: dreaming,
  dashboard,
  terminal,
  scale,
};

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const all = Object.keys(WORKLOADS);
const words = process.argv.slice(2);
const quick = words.includes("--quick");
const names = words.filter((word) => word !== "--quick");
const unknown = names.find((name) => !all.includes(name));
if (unknown) refuse(`"${unknown}" is neither --quick nor a workload: ${all.join(", ")}.`);
if (spawnSync(TIME, ["--version"]).status !== 0)
  refuse("Install GNU time: apt install time, or brew install gnu-time.");

const here = { cwd: import.meta.dirname };
if (spawnSync("npm", ["ls"], here).status !== 0) {
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit"], { ...here, stdio: ["ignore", 2, 2] });
}

const rounds = quick ? 1 : 3;
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${process.platform}, Node ${process.version}`;
console.log(`${machine}. Load at the start: ${loadavg()[0]?.toFixed(1)}. Rounds: ${rounds}.\n\n${HEADING}`);
for (const name of names.length > 0 ? names : all) {
  try {
    for (const row of (await WORKLOADS[name]?.({ quick, rounds })) ?? []) console.log(lineOf(row));
  } catch (error) {
    console.log(`| ${name} | failed | | | **no** |`);
    console.error(String(error));
    process.exitCode = 1;
  }
}
