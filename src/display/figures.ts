/** Counts, money and time as people read them. Not by `Intl`, whose first use takes longer than a whole redraw. */
import { counted } from "../core/text.ts";
import type { Usage } from "../core/usage.ts";

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });

export function shortCount(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${Math.round(count / 100) / 10}k` : `${Math.round(count / 100_000) / 10}M`;
}

export function percent(part: number, whole: number): string {
  return whole ? `${Math.round((100 * part) / whole)}%` : "–";
}

export function dollars(usd?: number): string {
  return usd === undefined ? "–" : `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`;
}

/** Input and output tokens. A budget counts fewer, since cached input weighs less there. */
export function tokensOf(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens;
}

/** Its tokens, and its cost where that is known. */
export function spendOf(usage: Usage, note = ""): string {
  const cost = usage.usd === undefined ? "" : `, ${dollars(usage.usd)}`;
  return `${usage.estimated ? "~" : ""}${shortCount(tokensOf(usage))} tokens${note}${cost}`;
}

export function usageOf(usage: Usage): string {
  const cached = usage.cached_input_tokens ? ` (${shortCount(usage.cached_input_tokens)} cached)` : "";
  return `${counted(usage.requests, "request")}, ${spendOf(usage, cached)}`;
}

export const USAGE_COLUMNS = ["Requests", "Input", "Cached", "Output", "Cost"];

/** One cell for each of `USAGE_COLUMNS`. */
export function usageCells(usage: Usage): string[] {
  const { requests, input_tokens, cached_input_tokens, output_tokens, usd, estimated } = usage;
  const input = (estimated ? "~" : "") + shortCount(input_tokens);
  return [String(requests), input, percent(cached_input_tokens, input_tokens), shortCount(output_tokens), dollars(usd)];
}

/** Such as `40ms`, `7.1s`, `42s` or `2m 5s`. */
export function durationOf(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.floor(ms))}ms`;
  if (ms < 10_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`;
  const [first, second] = partsOf(ms);
  return second && !second.startsWith("0") ? `${first} ${second}` : `${first}`;
}

/** How long ago a date was, in its largest unit. */
export function ageOf(date?: string): string {
  return date ? (partsOf(Date.now() - Date.parse(date))[0] ?? "0s") : "";
}

/** A duration in days, hours, minutes and seconds, with no leading zero units. */
function partsOf(ms: number): string[] {
  const units = UNITS.filter(([, size]) => ms >= size);
  return units.map(([name, size], at) => `${Math.floor((ms % (units[at - 1]?.[1] ?? Infinity)) / size)}${name}`);
}
