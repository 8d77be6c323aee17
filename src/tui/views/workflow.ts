import type { WorkflowState } from "../../core/workflow.ts";

/** As its last node to end reported it. Until then, the total is that of the nodes that have started. */
export function progressOf({ nodes }: WorkflowState): [ended: number, total: number] {
  let [seq, progress]: [number, [number, number]] = [0, [0, nodes.size]];
  for (const event of nodes.values()) {
    if (event.type === "node_ended" && event.progress && event.seq > seq) [seq, progress] = [event.seq, event.progress];
  }
  return progress;
}
