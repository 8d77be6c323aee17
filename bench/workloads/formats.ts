import { FORMATS } from "../contestants/index.ts";
import { fanOut, reading } from "../jobs.ts";
import { race } from "../race.ts";
import { BEST, type Row, type Workload } from "../report.ts";

const CHILDREN = 1000;
const STEPS = 500;

/** The library's fan-out and loop, in the formats of the two default providers. */
export const formats: Workload = async ({ rounds }) => {
  const loop = { script: reading(STEPS, 2000, () => "Done."), requests: STEPS + 1, resultBytes: 2000 };
  const rows: Row[] = [];
  for (const { format, contestants } of FORMATS) {
    const fannedOut = await race(contestants, fanOut(CHILDREN), rounds);
    const looped = await race(contestants, loop, rounds);
    const name = `${format}, fan-out of ${CHILDREN.toLocaleString("en")}`;
    rows.push(
      { name: `${name}: CPU`, unit: "s", ...fannedOut("cpu"), target: { most: 0.5, of: BEST } },
      { name: `${name}: memory`, unit: "MB", ...fannedOut("rss"), target: { most: 2 / 3, of: BEST } },
      {
        name: `${format}, loop of ${STEPS} steps: CPU a step`,
        unit: "ms",
        ...looped("cpu", 1000 / STEPS),
        target: { most: 1, of: BEST },
      },
    );
  }
  return rows;
};
