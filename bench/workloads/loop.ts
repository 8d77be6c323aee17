import { LIBRARIES, PI } from "../contestants/index.ts";
import { reading } from "../jobs.ts";
import { race, run } from "../race.ts";
import type { Row, Workload } from "../report.ts";

const STEPS = 500;

/** Every request repeats the history, so large results get fewer steps. */
const DISK_CASES = [
  { steps: 500, bytes: 200 },
  { steps: 100, bytes: 9000 },
  { steps: 50, bytes: 40_000 },
];

function longLoop(steps: number, resultBytes: number) {
  let messageBytes = Number.NaN;
  const script = reading(steps, resultBytes, ({ text }) => {
    messageBytes = Buffer.byteLength(text);
    return "Done.";
  });
  const diskRow = (disk: number): Row => ({
    name: `Disk, ${steps} steps with ${resultBytes / 1000} KB results`,
    unit: "KB",
    covey: disk / 1000,
    others: { messages: messageBytes / 1000 },
    target: { most: (1.5 * messageBytes) / 1000 + steps },
  });
  return { script, requests: steps + 1, resultBytes, diskRow };
}

export const loop: Workload = async ({ rounds }) => {
  const job = longLoop(STEPS, 2000);
  const medians = await race(LIBRARIES, job, rounds);
  const name = `Loop of ${STEPS} steps: CPU a step`;
  return [
    { name, unit: "ms", ...medians("cpu", 1000 / STEPS), target: { most: 1, of: PI } },
    job.diskRow(medians("disk").covey),
  ];
};

export const disk: Workload = async () => {
  const rows: Row[] = [];
  for (const { steps, bytes } of DISK_CASES) {
    const job = longLoop(steps, bytes);
    rows.push(job.diskRow((await run(LIBRARIES.covey, job)).disk));
  }
  return rows;
};
