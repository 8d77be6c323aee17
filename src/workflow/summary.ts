/** What a finished workflow tells whoever started it. */
import type { JobOutcome } from "../core/task.ts";
import { abridge, someOf } from "../core/text.ts";
import { NODE_STATUSES, type NodeStatus } from "../core/workflow.ts";
import type { Step } from "./scheduler.ts";
import type { Outcome } from "./unit.ts";

const MOST_FAILURES = 10;
const LONGEST_FAILURE = 1000;

interface Reader {
  withResults: boolean;
  isForModel: boolean;
}

/** Each element of a `for_each` counts as a node. */
export function unitsIn(steps: Iterable<Step>): Outcome[] {
  return [...steps].flatMap(({ outcome }) => outcome?.elements ?? outcome ?? []);
}

export function countsOf(outcomes: Outcome[]): Record<NodeStatus, number> {
  const counts = Object.fromEntries(NODE_STATUSES.map((status) => [status, 0])) as Record<NodeStatus, number>;
  for (const { status } of outcomes) counts[status]++;
  return counts;
}

/** The counts come first, since a long notification keeps only its beginning. */
export function summaryOf(name: string, steps: Step[], { withResults, isForModel }: Reader): JobOutcome {
  const outcomes = unitsIn(steps);
  const counts = Object.entries(countsOf(outcomes)).flatMap(([status, count]) => (count ? `${count} ${status}` : []));
  const failures = outcomes.filter(({ blocks, status }) => blocks && status !== "skipped");
  const skipped = outcomes.filter(({ blocks, status }) => blocks && status === "skipped");
  const unknown = failures.find(({ status }) => status === "unknown");
  const choices = `, then resume with --rerun ${unknown?.name} or --done ${unknown?.name}.`;
  const sections = [
    `Workflow ${name}: ${counts.join(", ")}.`,
    ...failures
      .slice(0, MOST_FAILURES)
      .map(({ name, status, text }) => `## ${name} (${status})\n${abridge(text, LONGEST_FAILURE)}`),
    failures.length > MOST_FAILURES && `Not completed either: ${namesOf(failures.slice(MOST_FAILURES))}.`,
    skipped.length > 0 && `Skipped: ${namesOf(skipped)}.${failures.length === 0 ? ` ${skipped[0]?.text}` : ""}`,
    unknown && `Find out what ${unknown.name} did${isForModel ? " before you repeat it." : choices}`,
    ...(withResults ? lastResults(steps) : []).map(({ name, text }) => `## ${name}\n${text}`),
  ];
  return { text: sections.filter(Boolean).join("\n\n"), failed: outcomes.some(({ blocks }) => blocks) };
}

/** Those that no other node has built on, because it has no dependants or none of them ran. */
function lastResults(steps: Step[]): Outcome[] {
  const last = steps.filter(({ dependants }) => dependants.every(({ outcome }) => outcome?.status === "skipped"));
  return unitsIn(last).filter(({ status, text }) => status === "completed" && text);
}

function namesOf(outcomes: Outcome[]): string {
  return someOf(outcomes.map(({ name }) => name));
}
