/** The named shapes of graph, for files and the builder alike. */

export const PATTERNS = ["fan_out_fan_in", "pipeline", "scatter_gather"] as const;
export type Pattern = (typeof PATTERNS)[number];

/** The default number of shards for the node that scatters. */
export const DEFAULT_SHARDS = 4;

/** What the node at `index` needs, from the order of all `names`. */
export function needsIn(pattern: Pattern, names: string[], index: number): string[] {
  if (pattern !== "fan_out_fan_in") return names.slice(Math.max(0, index - 1), index);
  return index === names.length - 1 ? names.slice(0, index) : [];
}
