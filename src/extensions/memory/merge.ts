import { type Fact, idOf, type Topic } from "./facts.ts";

const HALF_LIFE_MS = 30 * 24 * 3_600_000;
const MOST_A_TOPIC = 100;

/** The total weight that a fact needs. A file that one session read, or a bug that one fixed, is noise. */
const LEAST_USE: Partial<Record<Topic, number>> = { files: 2, fixes: 1, commands: 1 };

/**
 * One fact for each key, best first. Rank is use, halved for every 30 days before the newest fact, so it doesn't
 * depend on when the dream is.
 */
export function merge(facts: Fact[], isKept: (fact: Fact) => boolean): Fact[] {
  const now = facts.reduce((latest, { time }) => Math.max(latest, time), 0);
  const inOrder = facts.toSorted((a, b) => a.time - b.time || compare(a.text, b.text));
  const groups = Map.groupBy(inOrder, idOf);
  const merged = [...groups.values()].flatMap((group) => {
    const winner = group.findLast(({ fromUser }) => fromUser) ?? group.at(-1);
    const use = group.reduce((sum, { weight }) => sum + weight, 0);
    if (!winner?.text || use < (LEAST_USE[winner.topic] ?? 0) || !isKept(winner)) return [];
    const weight = group.reduce((sum, fact) => sum + fact.weight * 0.5 ** ((now - fact.time) / HALF_LIFE_MS), 0);
    return [{ ...winner, weight }];
  });
  merged.sort((a, b) => b.weight - a.weight || compare(a.key, b.key));
  return [...Map.groupBy(merged, ({ topic }) => topic).values()].flatMap((topic) => topic.slice(0, MOST_A_TOPIC));
}

/** Compares the same way in every locale. */
function compare(a = "", b = ""): number {
  return Number(a > b) - Number(a < b);
}
