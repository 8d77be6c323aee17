import { LIBRARIES } from "../contestants/index.ts";
import { fanOut } from "../jobs.ts";
import { race } from "../race.ts";
import { BEST, type Row, type Workload } from "../report.ts";

export const library: Workload = async ({ quick, rounds }) => {
  const rows: Row[] = [];
  for (const count of quick ? [100] : [100, 1000]) {
    const medians = await race(LIBRARIES, fanOut(count), rounds);
    const name = `Library, fan-out of ${count.toLocaleString("en")}`;
    const memoryTarget = count === 1000 ? { most: 2 / 3, of: BEST } : undefined;
    rows.push(
      { name: `${name}: CPU`, unit: "s", ...medians("cpu"), target: { most: 0.5, of: BEST } },
      { name: `${name}: memory`, unit: "MB", ...medians("rss"), target: memoryTarget },
    );
  }
  return rows;
};
