/** `npm run bench -- [OPTION...] [WORKLOAD...]` prints a Markdown table. docs/performance.md has the method. */
import { execFileSync, spawnSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { dashboard } from "./dashboard.ts";
import { graph } from "./graph/workload.ts";
import { growth } from "./growth/workload.ts";
import { writePage } from "./page.ts";
import { piExtension } from "./pi-extension.ts";
import { TIME } from "./race.ts";
import { HEADING, lineOf, type Options, type Row, type Workload } from "./report.ts";
import { board, mail, output } from "./team/workload.ts";
import { terminal } from "./tui.ts";
import { commandFanOut, prompt, start } from "./workloads/command.ts";
import { dreaming } from "./workloads/dream.ts";
import { fork } from "./workloads/fork.ts";
import { formats } from "./workloads/formats.ts";
import { library } from "./workloads/library.ts";
import { disk, loop } from "./workloads/loop.ts";
import { resume, scale } from "./workloads/scale.ts";
import { soak } from "./workloads/soak.ts";
import { worktrees } from "./workloads/worktrees.ts";

const WORKLOADS: Record<string, Workload> = {
  library,
  command: commandFanOut,
  pi: piExtension,
  start,
  prompt,
  loop,
  formats,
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
  soak,
  growth,
};

/** These run only when they are named, and each has a table of its own. */
const APART = ["soak", "growth"];
const TOO_SLOW_FOR_QUICK = ["pi", "formats", "graph", "dashboard", "terminal"];
/** Keeps a run of everything short. A workload that is asked for by name runs in full. */
const SHORTENED: Record<string, Partial<Options>> = {
  pi: { rounds: 1 },
  formats: { rounds: 1 },
  worktrees: { rounds: 1 },
  dashboard: { quick: true },
};

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

function commandLine() {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  const options = { quick: flag, write: flag, rounds: text, files: text, children: text, baseline: text };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    refuse((error as Error).message);
  }
}

function countIn(option: "rounds" | "files" | "children"): number | undefined {
  const text = values[option];
  if (text === undefined) return undefined;
  return /^[1-9]\d*$/.test(text) ? Number(text) : refuse(`--${option} takes a whole number above 0, not "${text}".`);
}

const all = Object.keys(WORKLOADS);
const { values, positionals: names } = commandLine();
const { quick = false, write, baseline } = values;
const [files, children] = [countIn("files"), countIn("children")];
const rounds = countIn("rounds") ?? (quick ? 1 : 3);
const unknown = names.find((name) => !all.includes(name));
if (unknown) refuse(`"${unknown}" is not --quick, --write or a workload: ${all.join(", ")}.`);
const apart = APART.find((name) => name === String(names));
if (write && (quick || (names.length > 0 && !apart)))
  refuse("--write replaces a whole table, so it goes alone, with soak or with growth.");
if (spawnSync(TIME, ["--version"]).status !== 0)
  refuse("Install GNU time: apt install time, or brew install gnu-time.");

const here = { cwd: import.meta.dirname };
const needsPeers = String(names) !== "worktrees";
if (needsPeers && spawnSync("npm", ["ls"], here).status !== 0) {
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit"], { ...here, stdio: ["ignore", 2, 2] });
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${process.platform}, Node ${process.version}`;
const commit = spawnSync("git", ["describe", "--always", "--dirty"], { ...here, encoding: "utf8" }).stdout?.trim();
const lines: string[] = [];
const rows: Row[] = [];
function print(line: string): void {
  lines.push(line);
  console.log(line);
}

print(
  `Commit \`${commit || "unknown"}\` on ${machine}. Load at the start: ${loadavg()[0]?.toFixed(1)}.${apart ? "" : ` Rounds: ${rounds}.`}\n\n${HEADING}`,
);
const usual = all.filter((name) => !APART.includes(name) && !(quick && TOO_SLOW_FOR_QUICK.includes(name)));
for (const name of names.length > 0 ? names : usual) {
  try {
    const options = { quick, rounds, files, children, baseline, ...(names.length === 0 && SHORTENED[name]) };
    for (const row of (await WORKLOADS[name]?.(options)) ?? []) {
      if (options.rounds < rounds) row.name += "†";
      rows.push(row);
      print(lineOf(row));
    }
  } catch (error) {
    print(`| ${name} | failed | | | **no** |`);
    console.error(String(error));
    process.exitCode = 1;
  }
}
if (write) writePage(apart ?? "results", lines.join("\n"), rows);
