/** What a workload is, and how its figures are printed. */

export interface Options {
  /** Smaller sizes where a row's name gives the size. */
  quick: boolean;
  rounds: number;
}

export type Workload = (options: Options) => Promise<Row[]>;

export interface Row {
  name: string;
  unit: string;
  covey: number;
  /** The same measure for whatever Covey is compared with, by name. */
  others?: Record<string, number>;
  /** The most that Covey's figure may be: in the row's unit or, with `of`, as a multiple of one of the others. */
  target?: { most: number; of?: string };
}

export const HEADING = "| Measure | Covey | Others, with Covey's ratio to each | Target | Met |\n|---|---|---|---|---|";

export function lineOf({ name, unit, covey, others = {}, target }: Row): string {
  const amount = (value: number) => `${figure(value)} ${unit}`;
  const compared = Object.entries(others).map(([who, value]) => `${who} ${amount(value)} (${figure(covey / value)}×)`);
  const cells = [name, amount(covey), compared.join("; "), "", ""];
  if (target) {
    const { most, of } = target;
    const limit = of ? most * (others[of] ?? Number.NaN) : most;
    cells.splice(3, 2, `≤ ${of ? `${figure(most)}× ${of}` : amount(most)}`, covey <= limit ? "yes" : "**no**");
  }
  return `| ${cells.join(" | ")} |`;
}

function figure(value: number): string {
  return value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}
