/** Each command and tool at a usual size and at ten times that. */
import { type Places, scratch } from "../race.ts";
import type { Row, Workload } from "../report.ts";
import { type Figures, MEMORY } from "./faces.ts";
import { STORED } from "./stored.ts";
import { TOOLS } from "./tools.ts";

/** Something that grows, and all that is measured on it. */
export interface Subject {
  /** With `#` for its size. */
  what: string;
  usual: number;
  measure(places: Places, size: number): Promise<Figures>;
}

const TENTH = "a tenth";

export const growth: Workload = async () => {
  const rows: Row[] = [];
  for (const subject of [...TOOLS, ...STORED]) rows.push(...(await rowsOf(subject)));
  return rows;
};

export async function rowsOf({ what, usual, measure }: Subject): Promise<Row[]> {
  const at = async (size: number) => {
    using places = scratch();
    return await measure(places, size);
  };
  const [small, large] = [await at(usual), await at(10 * usual)];
  const subject = what.replace("#", (10 * usual).toLocaleString("en"));
  return Object.entries(large).map(([name, covey]) => ({
    name: `${subject}: ${name}`,
    unit: name.endsWith(MEMORY) ? "MB" : "ms",
    covey,
    others: { [TENTH]: small[name] ?? Number.NaN },
    target: { most: 12, of: TENTH },
  }));
}
