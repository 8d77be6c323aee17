import { durationOf, roughly } from "../../../cli/format.ts";
import { ROOT } from "../../../core/paths.ts";
import type { Usage } from "../../../core/usage.ts";

/** A path without the `/root/` that all share. */
export function shortName(path: string): string {
  return path === ROOT ? "root" : path.replace(`${ROOT}/`, "");
}

export function cachedShare({ input_tokens, cached_input_tokens }: Usage): string {
  return input_tokens ? `${Math.round((100 * cached_input_tokens) / input_tokens)}%` : "–";
}

/** Finer than `durationOf` at both ends, for telling moments apart. */
export function elapsed(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const unit = ms < 3_600_000 ? 60_000 : ms < 86_400_000 ? 3_600_000 : 86_400_000;
  const rest = ms > unit && ms % unit >= unit / 24 ? ` ${roughly(ms % unit)}` : "";
  return durationOf(ms) + rest;
}
