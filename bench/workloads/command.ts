import { call, type ServerRequest } from "../../src/testing/index.ts";
import { COVEY_COMMAND, command, program } from "../contestants/index.ts";
import { fanOut, oneAnswer } from "../jobs.ts";
import { race, run } from "../race.ts";
import type { Row, Workload } from "../report.ts";

const LATENCY_MS = 200;
/** The root asks twice and each child four times, one after another. */
const LEAST_SECONDS = (6 * LATENCY_MS) / 1000;

export const commandFanOut: Workload = async ({ rounds }) => {
  const rows: Row[] = [];
  for (const { count, most } of [
    { count: 16, most: 1.45 },
    { count: 64, most: 2 },
  ]) {
    const covey = command("run", "Start.", "--max-running", String(count));
    const medians = await race({ covey, floor: program("floor") }, fanOut(count, LATENCY_MS), rounds);
    const name = `Command, fan-out of ${count} at ${LATENCY_MS} ms`;
    const wall = medians("wall");
    wall.others.latency = LEAST_SECONDS;
    rows.push(
      { name: `${name}: wall time`, unit: "s", ...wall, target: { most, of: "latency" } },
      { name: `${name}: CPU`, unit: "s", ...medians("cpu") },
      { name: `${name}: memory`, unit: "MB", ...medians("rss") },
    );
  }
  return rows;
};

export const start: Workload = async ({ rounds }) => {
  const cold = await race({ covey: command("run", "Start."), floor: program("floor") }, oneAnswer, rounds * 3);
  const idle = { covey: () => [COVEY_COMMAND, "--version"], "node -e 0": () => ["-e", "0"] };
  const version = await race(idle, { ...oneAnswer, requests: 0 }, rounds * 5);
  return [
    { name: "Start to first request", unit: "ms", ...cold("firstRequest", 1000), target: { most: 250 } },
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
