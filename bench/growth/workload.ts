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
/** Many figures are a few milliseconds, which one pause would double, so each is the lesser of two. */
const ROUNDS = 2;

export const growth: Workload = async ({ quick }) => {
  const rows: Row[] = [];
  for (const subject of [...TOOLS, ...STORED]) rows.push(...(await rowsOf(subject, quick ? 1 : ROUNDS)));
  return rows;
};

async function rowsOf({ what, usual, measure }: Subject, rounds: number): Promise<Row[]> {
  const [small, large]: [Figures, Figures] = [{}, {}];
  async function keepLeast(least: Figures, size: number) {
    using places = scratch();
    const figures = await measure(places, size);
    for (const [name, figure] of Object.entries(figures)) least[name] = Math.min(figure, least[name] ?? figure);
  }
  for (let round = 0; round < rounds; round++) {
    await keepLeast(small, usual);
    await keepLeast(large, 10 * usual);
  }
  const subject = what.replace("#", (10 * usual).toLocaleString("en"));
  return Object.entries(large).map(([name, covey]) => ({
    name: `${subject}: ${name}`,
    unit: name.endsWith(MEMORY) ? "MB" : "ms",
    covey,
    others: { [TENTH]: small[name] ?? Number.NaN },
    target: { most: 12, of: TENTH },
  }));
}
