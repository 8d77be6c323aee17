/** An agent node is an ordinary child of whoever started the workflow. Its result goes to the task. */

import { spawnOptionsOf } from "../../../config/spawn-options.ts";
import { onAbort } from "../../../core/abort.ts";
import { quoted } from "../../../core/envelope.ts";
import { messageOf } from "../../../core/errors.ts";
import type { SpawnParams } from "../../../core/spawn.ts";
import { type Agent, childByCall } from "../../../core/state.ts";
import { stop } from "../../../tree/cancel.ts";
import { resultAt } from "../../../tree/results/record.ts";
import { wait } from "../../../tree/wait.ts";
import type { Work } from "../unit.ts";
import { type AttemptEnding, type RunContext, type RunningAttempt, recordStart, timeLimit } from "./attempt.ts";

const BUDGET_ADVICE =
  "Raise the token_budget of the node or the workflow. A node with none gets a quarter of what the run has left.";

export async function runAgentNode(context: RunContext, given: RunningAttempt): Promise<AttemptEnding> {
  const { tree, workflow, signal } = context;
  const { unit, controller } = given;
  const attempt = { ...given.attempt, call: given.attempt.call ?? `${workflow.id}-${tree.state.seq}` };
  if (given.attempt.call === undefined) recordStart(context, unit, attempt);
  using _limit = timeLimit(context, controller, unit.node.spec.timeout);
  const choice = workflow.chosen.get(unit.name);
  const chosen = choice && tree.journal.event<"node_chosen">(choice.seq).body;
  const agent =
    agentOf(context, attempt.call) ?? (await spawnFor(context, { ...given, attempt }, controller.signal, chosen));
  // If the whole task is aborted, it stops its agents itself, or leaves them to resume.
  using _stop = onAbort(controller.signal, () => signal.aborted || stop(tree, agent));
  await wait(tree, { waiter: workflow.id, targets: [agent], signal });
  const ending = endingAt(context, agent.lastResult ?? 0);
  if (!controller.signal.aborted || ending.status !== "stopped") return ending;
  const text = `${messageOf(controller.signal.reason)}\n\n${ending.text}`;
  return { status: "failed", text, tokens: ending.tokens };
}

/** The node's own parameters win over those that a coordinator has `chosen`. */
export async function spawnFor(
  { tree, workflow, owner, spawn }: RunContext,
  { unit, attempt }: Omit<RunningAttempt, "controller">,
  signal: AbortSignal,
  chosen?: SpawnParams,
): Promise<Agent> {
  const { message, check, reports } = unit.work as Extract<Work, { kind: "agent" }>;
  const { failure } = attempt;
  const own = spawnOptionsOf({ ...unit.node.spec, check: check?.command, message });
  const options: SpawnParams = {
    ...chosen,
    ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
    name: own.name ?? unit.name,
    message: [message, chosen?.message].filter(Boolean).join("\n\n"),
    checkEnv: check?.env,
  };
  if (unit.node.spec.token_budget) options.tokenBudget = unit.node.spec.token_budget - (attempt.spent ?? 0);
  if (workflow.byModel) tree.registry.checkRoomFor(1);
  const origin = { parent: owner, owner: workflow.id, call: attempt.call, labels: { workflow: workflow.name }, signal };
  return await spawn({ ...origin, reports: failure ? [...reports, failure] : reports }, options).accepted;
}

export function agentOf({ tree, owner }: RunContext, call: string): Agent | undefined {
  return childByCall(tree.state, owner.path, call);
}

export function endingAt({ tree }: RunContext, seq: number): AttemptEnding {
  const result = resultAt(tree, seq);
  const { path, stop_reason, text, output = text, tokens } = result;
  const isCut = stop_reason === "stopped" || stop_reason === "interrupted";
  const status = stop_reason === "done" ? "completed" : isCut ? "stopped" : result.partial ? "partial" : "failed";
  const advice = stop_reason === "budget_exceeded" ? BUDGET_ADVICE : "";
  const sections = [
    status !== "completed" && `${path} ended with ${stop_reason}. ${result.error ?? advice}`.trim(),
    result.by_user && `[The user ended the work of ${path}.]`,
    result.steering && `[The user told ${path}: ${quoted(result.steering)}]`,
    text,
    result.branch && !result.merged && `[The work of ${path} is on the branch ${result.branch}, and not merged.]`,
    result.doubt && `[${result.worktree} may hold more of its work: ${result.doubt}.]`,
  ];
  const final = isCut || stop_reason === "budget_exceeded";
  return { status, text: sections.filter(Boolean).join("\n\n"), output, result: seq, tokens, final };
}
