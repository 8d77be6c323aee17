import assert from "node:assert/strict";
import { call, type FullMove, type Script } from "../../src/testing/script.ts";
import { program } from "../contestants/index.ts";
import { median, run } from "../race.ts";
import type { Row, Workload } from "../report.ts";

type Held = Record<"seconds" | "agents" | "live" | "rss" | "handles" | "processes", number>;

const ROUND_MS = 3000;
const SAMPLES = 30;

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
    sleep: () => [call("bash", { command: "sleep 654" })],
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

/** Compares the last third of the run with the second. In the first, code is still being compiled. */
export const soak: Workload = async ({ quick }) => {
  const minutes = quick ? 1.5 : 30;
  const rounds = (minutes * 60_000) / ROUND_MS;
  const contestant = program("covey-soak", ...[rounds, ROUND_MS, rounds / SAMPLES].map(String));
  const { stdout, cpu, wall } = await run(contestant, { script: script() });
  const lines = stdout.trim().split("\n");
  const samples: Held[] = lines.map((line) => JSON.parse(line));
  console.error(lines.join("\n"));

  const third = (n: number, measure: keyof Held) =>
    median(samples.slice(((n - 1) * SAMPLES) / 3, (n * SAMPLES) / 3).map((held) => held[measure]));
  const growth = (measure: keyof Held) => third(3, measure) - third(2, measure);
  const name = `Soak of ${minutes} minutes, ${samples.at(-1)?.agents.toLocaleString("en")} agents`;
  const flat = (what: string, measure: keyof Held, most: number, unit = "", scale = 1): Row => ({
    name: `${name}: ${what} in the last third`,
    unit,
    covey: third(3, measure) * scale,
    others: { "second third": third(2, measure) * scale },
    target: { most, of: "second third" },
  });
  return [
    flat("live memory", "live", 1.05, "MB", 1e-6),
    {
      name: `${name}: live memory kept for each finished agent`,
      unit: "B",
      covey: growth("live") / growth("agents"),
      target: { most: 2000 },
    },
    flat("resident memory", "rss", 1.05, "MB", 1e-6),
    flat("open files, sockets and timers", "handles", 1),
    flat("child processes", "processes", 1),
    { name: `${name}: share of one core`, unit: "%", covey: (100 * cpu) / wall },
  ];
};
