/** When a model stalls, the loop tells it so, a few times at most, and then ends the turn. The journal has every count. */
import { answersOf } from "../core/answers.ts";
import type { Nudge } from "../core/events.ts";
import { type Reply, replyTextOf } from "../core/model.ts";
import type { Ending } from "../core/result.ts";
import { findOutput } from "./output.ts";
import type { Step } from "./step.ts";
import { asksForJson, isWrittenCall } from "./written-call.ts";

const MAX_NUDGES = 3;
const REPEATS_TO_NUDGE = 3;
const MAX_REPEATS = 10;

const NOTICES: Record<Nudge, string> = {
  cut: "Your reply was cut off at the output limit, and no tool call in it was run. If you were writing your answer, go on from exactly where it stops, and repeat nothing. If you were calling a tool, call it again with less at a time.",
  empty: "Your reply was empty. Go on with the work, or give your final answer.",
  written_call:
    "You wrote a tool call as text, so nothing was run. Make it as a real tool call, or give your final answer.",
  repeat: `The same call has failed ${REPEATS_TO_NUDGE} times in a row with the same result. Try another way, or answer with what stops you.`,
};

const WRITTEN_CALL: Ending = {
  stop_reason: "error",
  error: "The model kept writing tool calls as text, so they didn't run. Check that it and its server support tools.",
};

/** For a recorded reply with no calls, which would end the turn so. Returns nothing if the model is to go on. */
export function endOrNudge(step: Step, reply: Reply, ending: Ending): Ending | undefined {
  const about = flawOf(step, reply, ending);
  if (!about) return ending;
  if (step.turn.pending.nudges >= MAX_NUDGES) return about === "written_call" ? WRITTEN_CALL : ending;
  nudge(step, about);
  return undefined;
}

/** Before a request. Returns how the turn ends, if the agent is stuck. */
export function checkRepeats(step: Pick<Step, "turn" | "history">): Ending | undefined {
  const { count = 0, nudged } = step.history.failing ?? {};
  if (count >= MAX_REPEATS) {
    const error = `The same call failed ${count} times in a row with the same result, so the answer is partial.`;
    return { stop_reason: "max_steps", error };
  }
  if (count >= REPEATS_TO_NUDGE && !nudged) nudge(step, "repeat");
  return undefined;
}

function flawOf({ turn, history, prompt }: Step, reply: Reply, { stop_reason }: Ending): Nudge | undefined {
  if (stop_reason === "truncated") return "cut";
  if (stop_reason === "empty") return history.hasJustCalled || turn.pending.nudges > 0 ? "empty" : undefined;
  if (stop_reason !== "done") return undefined;
  const text = (turn.pending.continuations && answersOf(turn.journal, turn.pending).at(-1)) ?? replyTextOf(reply);
  const schema = turn.agent.spec.output_schema;
  const wantsJson = () => (schema ? "output" in findOutput([text], schema) : asksForJson(history.task));
  return isWrittenCall(text, prompt.tools, wantsJson) ? "written_call" : undefined;
}

function nudge({ turn }: Pick<Step, "turn">, about: Nudge): void {
  turn.record({ type: "nudged", about, body: NOTICES[about] });
}
