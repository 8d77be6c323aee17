/** Workflows as the journal has them. */

import { Refusal } from "../../core/errors.ts";
import { didYouMean } from "../../core/nearest.ts";
import { OUTCOMES, type Result } from "../../core/result.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Plan } from "./plan.ts";
import { type WorkflowState, workflowsOf } from "./state.ts";

/** The latest workflow that the host started. */
function lastOf({ state }: Tree): WorkflowState | undefined {
  return [...workflowsOf(state).values()].findLast(({ byModel }) => !byModel);
}

function isLive({ state }: Tree, { ended }: WorkflowState): boolean {
  return !ended && !state.suspended;
}

/** The same, but throws if it is still running. */
export function lastToResume(tree: Tree): WorkflowState | undefined {
  const last = lastOf(tree);
  if (last && isLive(tree, last)) throw new Refusal("The workflow is still running.");
  return last;
}

export function isUnfinished(tree: Tree): boolean {
  const last = lastOf(tree);
  if (!last || isLive(tree, last)) return false;
  // A node that the user has marked counts even after a later prompt.
  if (last.reopened) return true;
  return last.run === tree.state.run && tree.state.tasks.get(last.id)?.status !== "completed";
}

export function sourceOf({ journal }: Tree, { started }: WorkflowState): Plan["source"] {
  return journal.event<"workflow_started">(started).body;
}

/** Adds to the root's result the summaries of the workflows that the host ran in this run. */
export function withSummaries<Given extends Result>({ state, journal }: Tree, result: Given): Given {
  const own = [...workflowsOf(state).values()].filter(({ run, byModel }) => run === state.run && !byModel);
  // A workflow that continues another shares its nodes, so only the later one's summary is used.
  const latest = new Map(own.map((workflow) => [workflow.nodes, workflow]));
  const ends = [...latest.values()].flatMap(({ ended }) => (ended ? [journal.event<"task_ended">(ended)] : []));
  if (ends.length === 0) return result;
  const text = [...ends.map(({ body }) => body), result.text].filter(Boolean).join("\n\n");
  const failure = result.stop_reason === "done" && ends.find(({ status }) => status !== "completed");
  if (!failure) return { ...result, text };
  const stop_reason = failure.status === "killed" ? "stopped" : "error";
  return { ...result, text, stop_reason, ...OUTCOMES[stop_reason], error: failure.body.split("\n", 1)[0] };
}

/** Marks a node, or all the elements of its `for_each`, as done or to run again at the next resume. */
export function markNode(tree: Tree, name: string, word: "rerun" | "done"): void {
  const workflow = lastToResume(tree);
  if (!workflow) throw new Refusal("This session has run no workflow.");
  const { id, nodes } = workflow;
  if (word !== "rerun" && word !== "done") throw new Refusal('A node can be marked "rerun" or "done".');
  const begun = [...nodes.values()].filter(({ node, key }) => key && (node === name || node.startsWith(`${name}[`)));
  if (begun.length === 0) {
    const advice = nodes.has(name) ? "" : didYouMean(name, nodes.keys());
    throw new Refusal(`No node named ${JSON.stringify(name)} has started. ${advice}`.trimEnd());
  }
  for (const last of begun) {
    if (word === "done" && last.type === "node_ended" && last.status === "completed") continue;
    const [status, text] =
      word === "done"
        ? (["completed", "The user took it as done."] as const)
        : (["stopped", "The user asked to run it again."] as const);
    tree.record(id, { type: "node_ended", workflow: id, node: last.node, key: last.key, status, body: { text } });
  }
}
