/** One look for the status of a session, an agent and a node. Each has its own glyph, so colour is never the only sign. */
import { isAsking } from "../../../cli/format.ts";
import type { Status } from "../../../core/result.ts";
import { type Agent, type State, statusOf } from "../../../core/state.ts";

export const GLYPHS = { idle: "○", running: "●", good: "✓", warn: "!", bad: "✕", off: "–" };

export type Tone = keyof typeof GLYPHS;

export const STATUSES: Record<Status, [tone: Tone, word: string]> = {
  pending_init: ["idle", "queued"],
  running: ["running", "running"],
  completed: ["good", "completed"],
  interrupted: ["warn", "interrupted"],
  errored: ["bad", "failed"],
  shutdown: ["off", "stopped"],
};

export function lookOf(agent: Agent, state: State): [tone: Tone, word: string] {
  const status = statusOf(agent, state);
  if (isAsking(agent, state)) return ["warn", "needs approval"];
  if (status === "pending_init" && !agent.debt) return ["idle", "idle"];
  return status === "completed" && agent.lastStop !== "done" ? ["warn", "partial"] : STATUSES[status];
}

export function Glyph({ look: [tone, word] }: { look: [Tone, string] }) {
  return (
    <span className={`glyph ${tone}`} role="img" aria-label={word} title={word}>
      {GLYPHS[tone]}
    </span>
  );
}

export function Pill({ look: [tone, word] }: { look: [Tone, string] }) {
  return <span className={`pill ${tone}`}>{word}</span>;
}
