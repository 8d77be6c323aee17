/** What a workload is, and how its figures are printed. */

export interface Options {
  /** Smaller sizes where a row's name gives the size. */
  quick: boolean;
  rounds: number;
  /** The sizes for `worktrees`, and a folder in which the commit that it is compared with is already built. */
  files?: number;
  children?: number;
  baseline?: string;
}

export type Workload = (options: Options) => Promise<Row[]>;

export interface Row {
  name: string;
  unit: string;
  /** Less is better. */
  covey: number;
  /** The same measure for whatever Covey is compared with, by name. */
  others?: Record<string, number>;
  /** Those of the others that ran in the first round only. */
  once?: string[];
  /** The most that Covey's figure may be: in the row's unit or, with `of`, as a multiple of one of the others. */
  target?: { most: number; of?: string };
}

/** As a target's `of`, the peer with the lowest figure in the row. */
export const BEST = "best peer";

/** Other products, unlike the floor or another size of Covey's own run. */
export function isPeer(name: string): boolean {
  return /^(ai|Codex|git|LangGraph|Mastra|@openai\/agents|opencode|pi)\b/i.test(name);
}

export function bestPeer(others: Record<string, number> = {}): string | undefined {
  return ranked(others).find(([name]) => isPeer(name))?.[0];
}

function ranked(others: Record<string, number>) {
  return Object.entries(others).sort(([, a], [, b]) => a - b);
}

/** Covey's figure as a multiple of the best peer's, if the row has a peer. */
export function standing({ covey, others = {} }: Row) {
  const peer = bestPeer(others);
  return peer ? { peer, ratio: covey / (others[peer] ?? Number.NaN) } : undefined;
}

export function misses({ covey, others = {}, target }: Row): boolean {
  if (!target) return false;
  const { most, of } = target;
  const base = of ? others[of === BEST ? (bestPeer(others) ?? "") : of] : 1;
  return !(covey <= most * (base ?? Number.NaN));
}

export const HEADING = "| Measure | Covey | Others, with Covey's ratio to each | Target | Met |\n|---|---|---|---|---|";

export function lineOf(row: Row): string {
  const { name, unit, covey, others = {}, once = [], target } = row;
  const amount = (value: number) => `${figure(value)} ${unit}`.trim();
  const compared = ranked(others).map(
    ([who, value]) => `${who}${once.includes(who) ? "†" : ""} ${amount(value)} (${figure(covey / value)}×)`,
  );
  const goal = target && `≤ ${target.of ? `${figure(target.most)}× ${target.of}` : amount(target.most)}`;
  const { peer, ratio = 0 } = standing(row) ?? {};
  const verdicts = [target && (misses(row) ? "**no**" : "yes"), ratio > 1 && `**loses to ${peer}**`];
  return `| ${[name, amount(covey), compared.join("; "), goal, verdicts.filter(Boolean).join(", ")].join(" | ")} |`;
}

export function figure(value: number): string {
  return value.toLocaleString(
    "en",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}
