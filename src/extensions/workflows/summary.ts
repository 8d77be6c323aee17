/** What a workflow tells whoever started it. */
import type { JobOutcome } from "../../core/task.ts";
import { abridge, someOf } from "../../core/text.ts";
import type { NodeState } from "./progress.ts";
import { NODE_STATUSES, type NodeStatus, type WorkflowState } from "./state.ts";
import { type Outcome, titleOf } from "./unit.ts";

const MOST_FAILURES = 10;
const LONGEST_FAILURE = 1000;

/** Where the nodes of a workflow stand. */
export interface NodeResults<Outputs = Record<string, unknown>> {
  /** Of the nodes that completed. That of a `for_each` is a list. */
  outputs: Partial<Outputs>;
  /** Of the nodes that ended, and of the elements of each `for_each`. */
  nodes: Record<string, { status: NodeStatus; text: string }>;
  /** How many ended with each status. Each element of a `for_each` counts as a node. */
  counts: Record<NodeStatus, number>;
}

export function resultsOf(states: NodeState[]): NodeResults {
  const results: NodeResults = { outputs: {}, nodes: {}, counts: countsOf(unitsIn(states)) };
  const note = ({ name, status, text }: Outcome) => {
    results.nodes[name] = { status, text };
  };
  for (const { outcome } of states) {
    if (outcome?.status === "completed") results.outputs[outcome.name] = outcome.output;
    if (outcome) note(outcome);
    outcome?.elements?.forEach(note);
  }
  return results;
}

/** The counts come first, since a long notification keeps only its beginning. */
export function summaryOf({ name, guided, byModel }: WorkflowState, states: NodeState[]): JobOutcome {
  const outcomes = unitsIn(states);
  const counts = Object.entries(countsOf(outcomes)).flatMap(([status, count]) => (count ? `${count} ${status}` : []));
  const failures = outcomes.filter(({ blocks, status }) => blocks && status !== "skipped");
  const skipped = outcomes.filter(({ blocks, status }) => blocks && status === "skipped");
  const unknown = failures.find(({ status }) => status === "unknown");
  const choices = `, then resume with --rerun ${unknown?.name} or --done ${unknown?.name}.`;
  const sections = [
    `Workflow ${name}: ${counts.join(", ")}.`,
    ...failures
      .slice(0, MOST_FAILURES)
      .map((each) => `## ${titleOf(each)} (${each.status})\n${abridge(each.text, LONGEST_FAILURE)}`),
    failures.length > MOST_FAILURES && `Not completed either: ${namesOf(failures.slice(MOST_FAILURES))}.`,
    skipped.length > 0 && `Skipped: ${namesOf(skipped)}.${failures.length === 0 ? ` ${skipped[0]?.text}` : ""}`,
    unknown && `Find out what ${titleOf(unknown)} did${byModel ? " before you repeat it." : choices}`,
    // A coordinator has had each result already.
    ...(guided ? [] : lastResults(states)).map((each) => `## ${titleOf(each)}\n${each.text}`),
  ];
  return { text: sections.filter(Boolean).join("\n\n"), failed: outcomes.some(({ blocks }) => blocks) };
}

/** The results that no other node used, because they have no dependants or none of those ran. */
function lastResults(states: NodeState[]): Outcome[] {
  const last = states.filter(({ dependants }) => dependants.every(({ outcome }) => outcome?.status === "skipped"));
  return unitsIn(last).filter(({ status, text }) => status === "completed" && text);
}

function unitsIn(states: NodeState[]): Outcome[] {
  return states.flatMap(({ outcome }) => outcome?.elements ?? outcome ?? []);
}

function countsOf(outcomes: Outcome[]): NodeResults["counts"] {
  const counts = Object.fromEntries(NODE_STATUSES.map((status) => [status, 0])) as NodeResults["counts"];
  for (const { status } of outcomes) counts[status]++;
  return counts;
}

function namesOf(outcomes: Outcome[]): string {
  return someOf(outcomes.map(titleOf));
}
