/** The status of a session, an agent, a task, a node or a call: the same word, glyph and colour on every display. */
import type { EventHeader } from "../core/events.ts";
import { OUTCOMES, type StopReason } from "../core/result.ts";
import { type Agent, activityOf, type State, type Task } from "../core/state.ts";
import type { WorkflowState } from "../extensions/workflows/state.ts";

export type Tone = "idle" | "running" | "good" | "warn" | "bad" | "off";

/** The glyphs differ too, so colour is never the only sign. */
export const LOOKS = {
  idle: { glyph: "○", tone: "idle" },
  pending: { glyph: "○", tone: "idle" },
  queued: { glyph: "○", tone: "idle" },
  running: { glyph: "●", tone: "running" },
  "needs approval": { glyph: "?", tone: "warn" },
  completed: { glyph: "✓", tone: "good" },
  partial: { glyph: "!", tone: "warn" },
  unknown: { glyph: "!", tone: "warn" },
  interrupted: { glyph: "‖", tone: "warn" },
  errored: { glyph: "✗", tone: "bad" },
  failed: { glyph: "✗", tone: "bad" },
  unreadable: { glyph: "✗", tone: "bad" },
  shutdown: { glyph: "■", tone: "off" },
  stopped: { glyph: "■", tone: "off" },
  killed: { glyph: "■", tone: "off" },
  skipped: { glyph: "–", tone: "off" },
} as const satisfies Record<string, { glyph: string; tone: Tone }>;

export type DisplayStatus = keyof typeof LOOKS;

/** Its status, or a finer word where the status alone would mislead. */
export function agentDisplayStatus(agent: Agent, state: State): DisplayStatus {
  if (!agent.pending) return agent.lastStop ? resultDisplayStatus(agent.lastStop) : "idle";
  if (state.suspended) return "interrupted";
  const activity = activityOf(agent, state);
  if (activity.startsWith("waiting for approval")) return "needs approval";
  return activity === "queued" ? activity : "running";
}

export function resultDisplayStatus(reason: StopReason): DisplayStatus {
  const { status, partial } = OUTCOMES[reason];
  return status === "completed" && partial ? "partial" : status;
}

export function taskDisplayStatus({ status }: Task, state: State): DisplayStatus {
  return status === "running" && state.suspended ? "interrupted" : status;
}

/** A workflow node's status, from its latest event. */
export function nodeDisplayStatus(
  event: EventHeader<"node_started" | "node_ended">,
  of: WorkflowState,
  state: State,
): DisplayStatus {
  if (event.type === "node_ended") return event.status;
  return state.suspended || of.ended ? "interrupted" : "running";
}
