/** Text as rows of cells. All text from outside enters a view through `tint`, which makes it inert. */
import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import type { Line } from "../../display/change.ts";
import { type DisplayStatus, LOOKS } from "../../display/status.ts";
import { paint, SIGN_STYLES, type Style, spinnerFrame, styleOf } from "../../display/terminal.ts";

export function tint(text: string, ...styles: Style[]): string {
  const lines = text.replaceAll("\t", "    ").split(/\r?\n/);
  return lines.map((line) => paint(line, line && styles.length > 0 ? styles : undefined, process.stdout)).join("\n");
}

export const dim = (text: string) => tint(text, "dim");

export function wrap(text: string, width: number, { trim = true } = {}): string[] {
  const columns = Math.max(2, width);
  return text.split("\n").flatMap((line) => {
    return stringWidth(line) <= columns ? line : wrapAnsi(line, columns, { hard: true, trim }).split("\n");
  });
}

/** Wraps beside a marker, with later rows under the text. */
export function hang(marker: string, text: string, width: number, options?: { trim: boolean }): string[] {
  return beside(marker, wrap(text, width - stringWidth(marker), options));
}

export function beside(marker: string, rows: string[]): string[] {
  const margin = " ".repeat(stringWidth(marker));
  return rows.map((row, at) => (at === 0 ? marker : margin) + row);
}

export function clip(line: string, width: number): string {
  return stringWidth(line) <= width ? line : cliTruncate(line, Math.max(0, width));
}

/** Exactly `width` cells. */
export function sized(line: string, width: number): string {
  const clipped = clip(line, width);
  return clipped + " ".repeat(Math.max(0, width - stringWidth(clipped)));
}

/** One row with a part at each end. The left one is cut if both don't fit. */
export function spread(left: string, right: string, width: number): string {
  return `${sized(left, width - stringWidth(right) - 1)} ${right}`;
}

export function rule(width: number, title = "", style: Style = "dim"): string {
  const start = title ? `${tint("── ", style)}${clip(title, width - 5)} ` : "";
  return start + tint("─".repeat(Math.max(0, width - stringWidth(start))), style);
}

export function bar(done: number, total: number, width = 20): string {
  const filled = total ? Math.floor((done / total) * width) : 0;
  return tint("█".repeat(filled), "green") + dim("░".repeat(width - filled));
}

/** A status's glyph in its colour, or a spinner for `running`. */
export function glyphOf(status: DisplayStatus): string {
  return tint(status === "running" ? spinnerFrame() : LOOKS[status].glyph, styleOf(status));
}

export function changeRows(lines: Line[], width: number): string[] {
  return lines.flatMap(({ sign, text }) => {
    const style = SIGN_STYLES[sign];
    return hang(tint(`${sign} `, style), tint(text, style), width, { trim: false });
  });
}

/** Rows of cells in aligned columns. Where they are too wide, the widest column is narrowed and wraps. */
export function grid(rows: string[][], width: number): string[][] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, cell] of row.entries()) widths[at] = Math.min(width, Math.max(widths[at] ?? 0, stringWidth(cell)));
  }
  for (let over = widths.reduce((sum, each) => sum + each + 2, -2) - width; over > 0; over--) {
    const most = Math.max(...widths);
    widths[widths.indexOf(most)] = Math.max(2, most - 1);
  }
  return rows.map((row) => {
    const cells = row.map((cell, at) => wrap(cell, widths[at] ?? 0));
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
      cells.map((cell, at) => sized(cell[line] ?? "", widths[at] ?? 0)).join("  "),
    );
  });
}

/** The `count` items around the one at `index`. */
export function around<Item>(items: Item[], index: number, count: number): Item[] {
  const start = Math.max(0, Math.min(index - Math.floor(count / 2), items.length - count));
  return items.slice(start, start + count);
}
