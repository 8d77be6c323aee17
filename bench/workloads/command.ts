import assert from "node:assert/strict";
import { call, type ServerRequest } from "../../src/testing/index.ts";
import install from "../../test/interop/install.ts";
import { COMMAND_LINES, type CommandLine } from "../contestants/command-lines.ts";
import { COVEY_COMMAND, command, program } from "../contestants/index.ts";
import { fanOut, oneAnswer } from "../jobs.ts";
import { type Job, race, run, scratch, takeTurns } from "../race.ts";
import { BEST, type Options, type Row, type Workload } from "../report.ts";

const LATENCY_MS = 200;

const FAN_OUTS = [
  { count: 16, wall: 1 / 2 },
  { count: 64, wall: 1 / 4, cpu: 1 / 5, rss: 1 },
];

/** Each keeps a home in which it has already run once, so that none pays for filling caches. */
async function raceCommands({ quick, rounds }: Options, jobOf: (line: CommandLine) => Job, count?: number) {
  install();
  const lines: typeof COMMAND_LINES = { ...COMMAND_LINES, floor: { start: () => program("floor") } };
  const names = Object.keys(lines).filter((name) => !quick || name !== "opencode");
  using stack = new DisposableStack();
  const homes = new Map<string, ReturnType<typeof scratch>>();
  return await takeTurns(
    names,
    async (name) => {
      const line = lines[name] ?? assert.fail();
      if (!homes.has(name)) await run(line.start(count), oneAnswer, homes.set(name, stack.use(scratch())).get(name));
      return await run(line.start(count), jobOf(line), homes.get(name));
    },
    rounds,
  );
}

export const commandFanOut: Workload = async (options) => {
  const rows: Row[] = [];
  for (const { count, wall, cpu, rss } of FAN_OUTS.slice(0, options.quick ? 1 : undefined)) {
    const jobOf = ({ wording }: CommandLine) => ({ ...fanOut(count, LATENCY_MS, wording), wholeTree: true });
    const medians = await raceCommands(options, jobOf, count);
    const name = `Command, fan-out of ${count} at ${LATENCY_MS} ms`;
    const ofBest = (most?: number) => (most ? { most, of: BEST } : undefined);
    rows.push(
      { name: `${name}: wall time`, unit: "s", ...medians("wall"), target: ofBest(wall) },
      { name: `${name}: CPU`, unit: "s", ...medians("cpu"), target: ofBest(cpu) },
      { name: `${name}: memory`, unit: "MB", ...medians("rss"), target: ofBest(rss) },
    );
  }
  return rows;
};

export const start: Workload = async ({ quick, rounds }) => {
  const cold = (await raceCommands({ quick, rounds: rounds + 2 }, () => oneAnswer))("firstRequest", 1000);
  const idle = { covey: () => [COVEY_COMMAND, "--version"], "node -e 0": () => ["-e", "0"] };
  const version = await race(idle, { ...oneAnswer, requests: 0 }, rounds * 5);
  const name = "Start to first request";
  const { Pi = Number.NaN } = cold.others;
  return [
    { name, unit: "ms", ...cold, target: { most: 1.2, of: "Codex" } },
    { name: `${name}, beside Pi`, unit: "ms", ...cold, others: { Pi }, target: { most: 1 / 3, of: "Pi" } },
    { name: "`covey --version`", unit: "ms", ...version("wall", 1000), target: { most: 1.5, of: "node -e 0" } },
  ];
};

export const prompt: Workload = async () => {
  const sizes = new Map<string, number>();
  const spawn = call("spawn_agent", { message: "Look.", agent_type: "explorer", run_in_background: false });
  await run(command("run", "Start."), {
    requests: 3,
    script(request) {
      const { agent, step, body } = request as ServerRequest;
      if (step === 0) sizes.set(agent, Buffer.byteLength(body));
      return agent === "/root" && step === 0 ? [spawn] : "Done.";
    },
  });
  const [root = Number.NaN, explorer = Number.NaN] = sizes.values();
  return [
    { name: "First request, with system prompt and default tools", unit: "B", covey: root, target: { most: 10_000 } },
    { name: "First request of an `explorer`", unit: "B", covey: explorer, target: { most: 5000 } },
  ];
};
