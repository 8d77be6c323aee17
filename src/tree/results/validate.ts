/** What an answer must pass before it is a result: its schema, its reviewer, its check and its merge, in that order. */
import { findOutput } from "../../agent/output.ts";
import { messageOf } from "../../core/errors.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { Verdict } from "../advance.ts";
import { answersOf } from "./record.ts";
import { review } from "./review.ts";

export async function validateResult(runtime: Runtime, turn: Turn, ending: Ending): Promise<Verdict> {
  const { agent } = turn;
  // Partial work is kept, and never checked or merged.
  const judging =
    ending.stop_reason === "done" && !turn.pending.onlyCompacts ? judge(runtime, turn) : Promise.resolve({});
  if (!agent.spec.worktree) return await judging;
  // After an error too, the result has to say where the work is.
  const verdict = await judging.catch((error): Verdict => {
    turn.signal.throwIfAborted();
    return { rejection: { stop_reason: "error", error: messageOf(error) } };
  });
  return { ...(await runtime.isolation.settle(agent)), ...verdict };
}

async function judge(runtime: Runtime, turn: Turn): Promise<Verdict> {
  const { agent, pending, signal } = turn;
  // It was told to end its turn until its plan is answered, so there is no work to judge yet.
  if (turn.state.team.requests.values().some(({ kind, from }) => kind === "plan" && from === agent.path)) return {};
  const { output_schema, merge = pending.merge, check } = agent.spec;
  const validated = output_schema && findOutput(answersOf(turn.journal, pending), output_schema);
  if (validated && "fault" in validated) {
    const error = `The answer doesn't fit the output schema. ${validated.fault}`;
    return {
      rejection: { stop_reason: "invalid_output", error, feedback: `${error}\nAnswer again, with the JSON alone.` },
    };
  }

  const objection = await review(runtime, turn);
  if (objection !== undefined) {
    const error = `The reviewer rejected the work: ${objection}`;
    return {
      validated,
      rejection: { stop_reason: "check_failed", error, feedback: `${error}\nFix that, then answer again.` },
    };
  }

  const outcome =
    merge && agent.parent
      ? await runtime.merges.merge(agent, agent.parent, { check: pending.check, signal })
      : check && (await runtime.checks.judge(agent, check, signal));
  if (!outcome) return { validated };
  if (outcome.outcome === "merged") {
    return {
      validated,
      merged: true,
      diffstat: outcome.diffstat,
      files: outcome.files,
      check: outcome.check,
      install: outcome.install,
    };
  }
  return { validated, rejection: { stop_reason: outcome.outcome, error: outcome.problem, feedback: outcome.feedback } };
}
