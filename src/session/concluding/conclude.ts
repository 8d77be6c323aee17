/** What an answer must pass before it is a result: its schema, its reviewer, its check and its merge, in that order. */
import { findOutput } from "../../agent/output.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Verdict } from "../../tree/advance.ts";
import { answersOf } from "../../tree/settle.ts";
import { checkFailure, runCheck } from "../commands.ts";
import type { Runtime } from "../runtime.ts";
import { review } from "./review.ts";

export async function conclude(runtime: Runtime, turn: Turn, ending: Ending): Promise<Verdict> {
  const { agent } = turn;
  // Partial work is kept, and never checked or merged.
  const judging = ending.stop_reason === "done" && !turn.debt.onlyCompacts ? judge(runtime, turn) : Promise.resolve({});
  if (!agent.spec.worktree) return await judging;
  await judging.catch(() => turn.signal.throwIfAborted());
  return { ...(await runtime.isolation.settle(agent)), ...(await judging) };
}

async function judge(runtime: Runtime, turn: Turn): Promise<Verdict> {
  const { agent, debt, signal } = turn;
  // It was told to end its turn until its plan is answered, so there is no work to judge yet.
  if (turn.state.team.requests.values().some(({ kind, from }) => kind === "plan" && from === agent.path)) return {};
  const { output_schema, merge = debt.merge, check } = agent.spec;
  const validated = output_schema && findOutput(answersOf(turn.journal, debt), output_schema);
  if (validated && "fault" in validated) {
    const error = `The answer doesn't fit the output schema. ${validated.fault}`;
    return {
      rejection: { stop_reason: "invalid_output", error, feedback: `${error}\nAnswer again, with the JSON alone.` },
    };
  }

  const objection = await review(runtime, turn);
  if (objection !== undefined) {
    const error = `The reviewer rejected the work: ${objection}`;
    return { rejection: { stop_reason: "check_failed", error, feedback: `${error}\nFix that, then answer again.` } };
  }

  if (!merge && !check) return { validated };
  await runtime.isolation.reopen(agent, signal);
  const merged = merge && agent.parent ? await runtime.isolation.merge(agent, agent.parent, signal) : undefined;
  if (merged?.outcome === "merged") return { validated, merged: true, diffstat: merged.diffstat, files: merged.files };
  const output = merged ? undefined : await runCheck(runtime, agent, signal);
  const failure = merged ?? (output === undefined ? undefined : checkFailure(agent, output));
  return {
    validated,
    rejection: failure && { stop_reason: failure.outcome, error: failure.problem, feedback: failure.feedback },
  };
}
