/** Each command and tool at a usual size and at ten times that. */
import { type Places, scratch } from "../race.ts";
import type { Row, Workload } from "../report.ts";
import { type Figures, MEMORY, startOfCommand } from "./faces.ts";
import { STORED } from "./stored.ts";
import { TOOLS } from "./tools.ts";

/** Something that grows, and all that is measured on it. */
export interface Subject {
  /** With `#` for its size. */
  what: string;
  usual: number;
  /** `startMs` is what any command takes to start. */
  measure(places: Places, size: number, startMs: number): Promise<Figures>;
}

const TENTH = "a tenth";

export const growth: Workload = async () => {
  const startMs = await startOfCommand();
  const rows: Row[] = [{ name: "A command's start, which the rows below leave out", unit: "ms", covey: startMs }];
  for (const subject of [...TOOLS, ...STORED]) rows.push(...(await rowsOf(subject, startMs)));
  return rows;
};

export async function rowsOf({ what, usual, measure }: Subject, startMs: number): Promise<Row[]> {
  const at = async (size: number) => {
    using places = scratch();
    return await measure(places, size, startMs);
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
