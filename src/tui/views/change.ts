import { SIGN_STYLES } from "../../cli/format.ts";
import type { Line } from "../../core/change.ts";
import { dim, hang, tint } from "./text.ts";

export function changeRows(lines: Line[], width: number): string[] {
  return lines.flatMap(({ sign, text }) => {
    const tone = SIGN_STYLES[sign];
    return hang(tint(`${sign} `, tone), tint(text, tone), width, { trim: false });
  });
}

export function changeCounts(lines: Line[]): string {
  const count = (wanted: Line["sign"]) => lines.filter(({ sign }) => sign === wanted).length;
  return dim(`+${count("+")} -${count("-")}`);
}
