/** Puts a run into its page of the docs. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chart } from "./chart.ts";
import { misses, type Row, standing } from "./report.ts";

const DOCS = join(import.meta.dirname, "../docs");
const CHART = "images/performance.svg";

export function writePage(part: string, table: string, rows: Row[]): void {
  const file = join(DOCS, part === "growth" ? "growth.md" : "performance.md");
  const [open, close] = [`<!-- ${part} -->`, `<!-- /${part} -->`];
  const page = readFileSync(file, "utf8");
  const [from, to] = [page.indexOf(open), page.indexOf(close)];
  if (from < 0 || to < from) throw new Error(`${file} lacks the marks ${open} and ${close}.`);
  const body =
    part === "results"
      ? [summary(rows), `![Covey beside the best peer in each row](${CHART})`, table].join("\n\n")
      : table;
  writeFileSync(file, `${page.slice(0, from)}${open}\n${body}\n${page.slice(to)}`);
  if (part === "results") writeFileSync(join(DOCS, CHART), chart(rows));
}

function summary(rows: Row[]): string {
  const targets = rows.filter(({ target }) => target).length;
  const ratios = rows.flatMap((row) => standing(row)?.ratio ?? []);
  const lost = ratios.filter((ratio) => ratio > 1).length;
  return `Covey meets ${targets - rows.filter(misses).length} of the ${targets} targets below. Of the ${ratios.length} rows with a peer, it loses ${lost}.`;
}
