import assert from "node:assert/strict";
import { call, type FullMove, type Script } from "../../src/testing/script.ts";
import { program } from "../contestants/index.ts";
import { type Contestant, median, run } from "../race.ts";
import type { Row, Workload } from "../report.ts";

type Held = Record<"seconds" | "agents" | "live" | "rss" | "handles" | "processes", number>;

const ROUND_MS = 3000;
const SAMPLES = 30;

/** V8 enlarges its young generation in steps over a process's life. A second run without that tells it from a leak. */
const SMALL_YOUNG_GENERATION = "--max-semi-space-size=2";

const FAULTS: FullMove[] = [
  { error: { status: 500 } },
  { error: { status: 429, retryAfter: 1 } },
  { text: "Half an ans", streamError: "Overloaded." },
  { text: "Half an ans", finish: "none" },
];

/** An agent's task names what it does. */
function script(): Script {
  const seen = new Set<string>();
  const isNew = (task: string) => seen.size < seen.add(task).size;
  const moves: Record<string, Script> = {
    delegate: ({ task }) =>
      isNew(task) ? [call("spawn_agent", { message: "mail", run_in_background: false })] : "Done.",
    mail: ({ step }) => (step === 0 ? [call("send_message", { target: "/root", message: "Halfway." })] : "Sent."),
    hang: () => ({ text: "Let me", hang: true }),
    sleep: ({ task }) => [call("bash", { command: task })],
    shell({ step, last }) {
      if (step === 0) return [call("bash", { command: "echo $((6 * 7)) | tee answer.txt" })];
      assert.match(last, /^42$/m);
      return "It ran.";
    },
    flaky: ({ task }) => (isNew(task) && FAULTS[Number(task.split(" ")[1]) % FAULTS.length]) || "Recovered.",
    refused: () => ({ error: { status: 400, message: "Bad request." } }),
  };
  return (request) => moves[request.task.split(" ")[0] ?? ""]?.(request) ?? "Done.";
}

async function soaked(contestant: Contestant) {
  const { stdout, cpu, wall } = await run(contestant, { script: script() });
  console.error(stdout);
  const lines = stdout.trim().split("\n");
  const samples: Held[] = lines.map((line) => JSON.parse(line));
  const third = (n: number, measure: keyof Held) =>
    median(samples.slice(((n - 1) * SAMPLES) / 3, (n * SAMPLES) / 3).map((held) => held[measure]));
  return { third, agents: samples.at(-1)?.agents, share: cpu / wall };
}

/** Compares the last third of the run with the second. In the first, code is still being compiled. */
export const soak: Workload = async ({ quick }) => {
  const minutes = quick ? 1.5 : 30;
  const rounds = (minutes * 60_000) / ROUND_MS;
  const contestant = program("covey-soak", ...[rounds, ROUND_MS, rounds / SAMPLES].map(String));
  const capped: Contestant = (...args) => [SMALL_YOUNG_GENERATION, ...(contestant(...args) as string[])];
  const [usual, small] = await Promise.all([soaked(contestant), soaked(capped)]);

  const growth = (measure: keyof Held) => usual.third(3, measure) - usual.third(2, measure);
  const name = `Soak of ${minutes} minutes, ${usual.agents?.toLocaleString("en")} agents`;
  const flat = (what: string, measure: keyof Held, { third } = usual): Row => {
    const [unit, scale, most] = measure === "live" || measure === "rss" ? ["MB", 1e-6, 1.05] : ["", 1, 1];
    return {
      name: `${name}: ${what} in the last third`,
      unit,
      covey: third(3, measure) * scale,
      others: { "second third": third(2, measure) * scale },
      target: { most, of: "second third" },
    };
  };
  return [
    flat("live memory", "live"),
    {
      name: `${name}: live memory kept for each finished agent`,
      unit: "B",
      covey: growth("live") / growth("agents"),
      target: { most: 2000 },
    },
    flat("resident memory", "rss"),
    flat(`resident memory with \`${SMALL_YOUNG_GENERATION}\``, "rss", small),
    flat("open files, sockets and timers", "handles"),
    flat("child processes", "processes"),
    { name: `${name}: share of one core`, unit: "%", covey: 100 * usual.share },
  ];
};
