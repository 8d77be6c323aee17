import { LIBRARIES, program } from "../contestants/index.ts";
import { reading } from "../jobs.ts";
import { race, run } from "../race.ts";
import { BEST, type Row, type Workload } from "../report.ts";

const STORING = "LangGraph with SQLite";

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

export const loop: Workload = async ({ quick, rounds }) => {
  const steps = quick ? 100 : 500;
  const job = longLoop(steps, 2000);
  const medians = await race({ ...LIBRARIES, [STORING]: program("langgraph", "sqlite") }, job, rounds);
  const [cpu, disk] = [medians("cpu", 1000 / steps), medians("disk", 1e-6)];
  // The checkpointer's cost grows with the square of the steps, so a short loop has no target.
  const besideStoring = (figures: typeof cpu, most: number) => ({
    ...figures,
    others: { [STORING]: figures.others[STORING] ?? Number.NaN },
    target: quick ? undefined : { most, of: STORING },
  });
  const name = `Loop of ${steps} steps`;
  return [
    { name: `${name}: CPU a step`, unit: "ms", ...cpu, target: { most: 1, of: BEST } },
    { name: `${name}, stored: CPU a step`, unit: "ms", ...besideStoring(cpu, 0.2) },
    { name: `${name}, stored: disk`, unit: "MB", ...besideStoring(disk, 0.01) },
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
