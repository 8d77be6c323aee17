/** The ways in which work ends early: an interrupt, a stop, and the suspension of the whole session. */

import type { Suspension } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import type { Ending } from "../core/result.ts";
import { type Agent, childByCall, isQuiet, subtreeOf } from "../core/state.ts";
import { chargeFor, finishCall } from "./finish.ts";
import { recordResult } from "./results/record.ts";
import type { Tree } from "./tree.ts";

type Canceller = Pick<Ending, "by_user">;

/** Runs `action` once extensions have halted the agents and journaled their work, or at once if none has to. */
function afterHalt(tree: Tree, agents: () => Iterable<Agent>, action: () => void): Promise<void> | undefined {
  const halts = [...agents()].flatMap((agent) => tree.extensions.first("halt", agent) ?? []);
  if (halts.length === 0) return void action();
  // Others may begin such work meanwhile.
  const done = Promise.all(halts).then(() => (tree.signal.aborted ? undefined : afterHalt(tree, agents, action)));
  tree.track(done);
  return done;
}

/** Cancels the agent's turn and the children that it waits for in the foreground. Does nothing to an idle agent. */
export function interrupt(tree: Tree, agent: Agent, by: Canceller = {}): Promise<void> | undefined {
  // A child that was halted can't go on, even if it has since moved to the background.
  const found = new Set<Agent>();
  const find = () => foregroundOf(tree, agent).reduce((all, each) => all.add(each), found);
  return afterHalt(tree, find, () => {
    for (const each of found) endEarly(tree, each, { stop_reason: "interrupted", ...by });
  });
}

function foregroundOf(tree: Tree, agent: Agent): Agent[] {
  const calls = [...(agent.pending?.calls.keys() ?? [])];
  const children = calls.flatMap((call) => childByCall(tree.state, agent.path, call) ?? []);
  return [agent, ...children.flatMap((child) => foregroundOf(tree, child))];
}

/** Ends all work in a subtree. Agents that had finished keep their status. */
export function stop(tree: Tree, top: Agent, by: Canceller = {}): Promise<void> | undefined {
  const find = () => [...subtreeOf(top)].reverse();
  return afterHalt(tree, find, () => {
    for (const agent of find()) {
      tree.tasks.stopAllOf(agent);
      if (agent.pending) endEarly(tree, agent, { stop_reason: "stopped", ...by }, top.path);
      else if (mayWorkAgain(tree, agent)) tree.record(agent.path, { type: "stopped" });
    }
  });
}

/** Leaves everything as a crash would, for `resume` to go on from. */
export function suspend(tree: Tree, suspension: Suspension): void {
  const { state } = tree;
  if (!isQuiet(state) && !state.suspended) tree.record(ROOT, { type: "suspended", ...suspension });
  for (const agent of state.busy) {
    if (!agent.pending?.detached) closeRequest(tree, agent);
    tree.turns.get(agent)?.abort();
  }
  tree.tasks.suspend();
  tree.slots.reopen();
}

export function resume(tree: Tree): void {
  if (!tree.mayDispatch) tree.touch(ROOT);
  tree.mayDispatch = true;
  if (!tree.state.suspended) return;
  tree.record(ROOT, { type: "resumed" });
  tree.tasks.resume();
}

/** Unloads the agent, and leaves its history valid and its spend complete. */
export function closeOpenWork(tree: Tree, agent: Agent, unfinished?: string): void {
  closeRequest(tree, agent, unfinished);
  for (const [call, { subject }] of agent.pending?.calls ?? []) {
    const text = subject === undefined ? "Interrupted before it ran." : "Interrupted. It may have partly run.";
    finishCall(tree, agent, call, { text, failed: true });
  }
  tree.turns.get(agent)?.abort();
}

/** Whether an idle agent is expected to work again, so that stopping it must be recorded. */
function mayWorkAgain({ state, extensions }: Tree, agent: Agent): boolean {
  if (agent.lastStop !== "done") return agent.lastStop === "interrupted";
  return state.pendingFor.has(agent.path) || Boolean(extensions.first("isOnCall", agent));
}

function endEarly(tree: Tree, agent: Agent, ending: Ending, stopping?: string): void {
  const unfinished = tree.turns.get(agent)?.unfinished;
  closeOpenWork(tree, agent, unfinished);
  recordResult(tree, agent, ending, { unfinished, stopping });
}

function closeRequest(tree: Tree, agent: Agent, unfinished?: string): void {
  if (agent.pending?.request === undefined) return;
  tree.record(agent.path, { type: "request_ended", ...chargeFor(tree, agent), body: unfinished || undefined });
}
