/** What an agent does next follows from state alone, so recovery after a crash is no different from any other moment. */

import { messageOf } from "../core/errors.ts";
import type { MailOptions } from "../core/events.ts";
import type { Ending } from "../core/result.ts";
import type { Turn } from "../core/runner.ts";
import type { Agent, PendingResult } from "../core/state.ts";
import { closeOpenWork } from "./cancel.ts";
import { hasMail, notice } from "./mail.ts";
import { type Findings, recordResult } from "./results/record.ts";
import type { Tree } from "./tree.ts";
import { ActiveTurn } from "./turn.ts";

const MOST_REJECTIONS = 2;

export interface Verdict extends Findings {
  /** Sends the answer back with `feedback`. Without that, or after too many rejections, the agent ends this way. */
  rejection?: Ending & Pick<MailOptions, "discards"> & { feedback?: string };
}

/** Decides what an agent's result is to be, once its turn, children and tasks have ended. May run again after a crash. */
export type ValidateResult = (turn: Turn, ending: Ending) => Promise<Verdict>;

export function advance(tree: Tree, agent: Agent): void {
  const { pending } = agent;
  if (!pending || tree.state.suspended || tree.turns.has(agent)) return;
  if (hasMoreToRead(tree, agent, pending)) tree.record(agent.path, { type: "woken" });
  if (pending.ending && agent.dependants > 0) return;
  if (!tree.admission.admits(agent)) return;
  const turn = new ActiveTurn(tree, agent, pending);
  tree.turns.set(agent, turn);
  (pending.ending ? finish(tree, turn, pending.ending) : work(tree, turn)).catch((error) => {
    if (!turn.signal.aborted) tree.end(error);
  });
}

async function work(tree: Tree, turn: ActiveTurn): Promise<void> {
  const ending = await tree.deps.runTurn(turn).catch(failure);
  turn.signal.throwIfAborted();
  closeOpenWork(tree, turn.agent);
  tree.record(turn.agent.path, { type: "turn_ended", ...ending });
  tree.touch(turn.agent.path);
}

async function finish(tree: Tree, turn: ActiveTurn, ending: Ending): Promise<void> {
  const { agent, pending } = turn;
  const verdict = await tree.deps.validateResult(turn, ending).catch(failure);
  turn.signal.throwIfAborted();
  turn.abort();
  tree.touch(agent.path);
  // A follow-up or a child's result that came meanwhile joins this result.
  if (!pending.ending || agent.dependants > 0 || hasMoreToRead(tree, agent, pending)) return;
  if ("stop_reason" in verdict) return recordResult(tree, agent, verdict);
  const { rejection, ...findings } = verdict;
  if (!rejection) return recordResult(tree, agent, ending, findings);
  const { feedback, discards, ...rejected } = rejection;
  if (feedback && pending.rejections < MOST_REJECTIONS) notice(tree, agent, feedback, { rejects: true, discards });
  else recordResult(tree, agent, rejected, findings);
}

/** Only an agent that answered goes on by itself. After a failure or a limit, its mail waits for a follow-up. */
function hasMoreToRead(tree: Tree, agent: Agent, pending: PendingResult): boolean {
  return pending.ending?.stop_reason === "done" && hasMail(tree, agent);
}

function failure(error: unknown): Ending {
  return { stop_reason: "error", error: messageOf(error) };
}
