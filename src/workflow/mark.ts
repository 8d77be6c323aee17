import { Refusal } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { ROOT } from "../core/paths.ts";
import type { WorkflowState } from "../core/workflow.ts";
import type { Tree } from "../tree/tree.ts";

/** Records the user's word on a node, or on all the elements of its `for_each`, for the next resume to find. */
export function markNode(tree: Tree, { id, nodes }: WorkflowState, name: string, word: "rerun" | "done"): void {
  if (word !== "rerun" && word !== "done") throw new Refusal('A node can be marked "rerun" or "done".');
  const begun = [...nodes.values()].filter(({ node, key }) => key && (node === name || node.startsWith(`${name}[`)));
  if (begun.length === 0) {
    const [guess] = nodes.has(name) ? [] : nearest(name, nodes.keys());
    throw new Refusal(`No node named ${JSON.stringify(name)} has started.${guess ? ` Did you mean ${guess}?` : ""}`);
  }
  for (const last of begun) {
    if (word === "done" && last.type === "node_ended" && last.status === "completed") continue;
    const [status, text] =
      word === "done"
        ? (["completed", "The user took it as done."] as const)
        : (["stopped", "The user asked to run it again."] as const);
    tree.record(ROOT, { type: "node_ended", workflow: id, node: last.node, key: last.key, status, body: { text } });
  }
}
