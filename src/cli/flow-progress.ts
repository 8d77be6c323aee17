import type { Event } from "../core/events.ts";

const WIDTH = 20;

/** The most lines for nodes that went well, however large the workflow. */
const MOST_LINES = 200;

/** A line with a progress bar, for a node that has ended. */
export function flowProgress(event: Event): string | undefined {
  if (event.type !== "node_ended" || !event.progress) return undefined;
  const { node, status, progress } = event;
  const [ended, total] = progress;
  const isRoutine = status === "completed" || status === "skipped";
  if (isRoutine && ended < total && ended % Math.ceil(total / MOST_LINES) !== 0) return undefined;
  const bar = "#".repeat(Math.floor((ended / total) * WIDTH)).padEnd(WIDTH, "-");
  return `[${bar}] ${ended}/${total} ${node} ${status}`;
}
