/** The sentences that displays add to what agents say. */
import type { Ending, StopReason } from "../core/result.ts";
import type { Agent } from "../core/state.ts";
import { someOf } from "../core/text.ts";
import { type BoardItemState, openBlockersOf } from "../extensions/teams/state.ts";
import type { Entry } from "./transcript.ts";

const ENDINGS: Partial<Record<StopReason, string>> = {
  interrupted: "Interrupted",
  stopped: "Stopped",
  max_steps: "The agent reached its limit of steps (--max-steps), so the answer is partial.",
  truncated: "The answer was cut off at the model's output limit.",
  budget_exceeded: "A token budget ran out, so the answer is partial.",
};

/** Why work ended before it was done. */
export function endingOf({ stop_reason, error }: Ending): string {
  return error ?? ENDINGS[stop_reason] ?? `It ended with ${stop_reason}.`;
}

/** The heading of an entry that is about the agent, and not something that it said. */
export function captionOf(entry: Entry<"failure" | "compaction" | "reconfigured">): string {
  if (entry.kind === "reconfigured") return `Goes on as ${entry.role}, with ${entry.model}`;
  return entry.kind === "failure" ? "A request failed" : "The history above is now a summary";
}

/** How a result or a report ended, unless it went well. */
export function badStatusOf({ status }: Entry<"mail">): string | undefined {
  return status === "done" || status === "completed" ? undefined : status;
}

/** The line above the transcript of a fork. */
export function originOf({ spec, parent }: Agent): string | undefined {
  return spec.fork && `Forked from ${parent?.path}, whose history comes first`;
}

/** What a board's item waits for. */
export function blockersOf(item: BoardItemState): string | undefined {
  if (item.unmerged) return "not merged yet";
  const ids = openBlockersOf(item).map(({ id }) => `#${id}`);
  return ids.length > 0 ? `after ${someOf(ids, 4)}` : undefined;
}
