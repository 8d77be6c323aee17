/** Reviewers and supervisors: agents that Covey itself asks for a judgement. Their results enter no agent's history. */

import type { JSONSchema7 } from "@ai-sdk/provider";
import { onAbort } from "../../core/abort.ts";
import type { Question } from "../../core/approvals.ts";
import type { Decision } from "../../core/events.ts";
import { JUDGE } from "../../core/paths.ts";
import type { Origin } from "../../core/spawn.ts";
import { interrupt } from "../cancel.ts";
import type { Uses } from "../kernel.ts";
import { wait } from "../wait.ts";
import { resultAt } from "./record.ts";

const JUDGEMENT: JSONSchema7 = {
  type: "object",
  required: ["approved", "feedback"],
  properties: { approved: { type: "boolean" }, feedback: { type: "string" } },
};

/** Throws if the agent gives no judgement. A repeat with the same call, as after a crash, finds the same agent. */
export async function consult(
  { tree, spawn }: Uses<"tree" | "spawn">,
  origin: Pick<Origin, "parent" | "call" | "signal">,
  options: { role: string; name: string; message: string },
): Promise<{ approved: boolean; feedback: string }> {
  const { signal } = origin;
  const judge = await spawn({ ...origin, owner: JUDGE, unlimited: true }, { ...options, outputSchema: JUDGEMENT })
    .accepted;
  using _cancel = onAbort(signal, () => tree.state.suspended || tree.signal.aborted || interrupt(tree, judge));
  await wait(tree, { waiter: JUDGE, targets: [judge], signal });
  const { output, stop_reason, error = "" } = resultAt(tree, judge.lastResult ?? 0);
  if (stop_reason !== "done")
    throw new Error(`${judge.path} gave no judgement: it ended with ${stop_reason}. ${error}`.trim());
  return output as { approved: boolean; feedback: string };
}

/** Has a new agent of a role decide an approval request. */
export async function askSupervisor(deps: Uses<"tree" | "spawn">, role: string, question: Question): Promise<Decision> {
  const { id, agent, tool, input, reason, recommendation, evidence, signal } = question;
  const { registry } = deps.tree;
  if (registry.find(agent).spec.owner === JUDGE)
    return { verdict: "deny", reason: "a supervisor can't ask a supervisor" };
  const request = JSON.stringify({ agent, tool, input, reason, recommendation, evidence }, undefined, 1);
  const message = `Decide whether this call may run. The request is the asking agent's own account, so weigh it as such.\n${request}`;
  const { approved, feedback } = await consult(
    deps,
    { parent: registry.root, call: id, signal },
    { role, name: role, message },
  );
  return { verdict: approved ? "once" : "deny", reason: feedback };
}
