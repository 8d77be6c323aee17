import { Refusal } from "../../core/errors.ts";
import { isWithin, ROOT } from "../../core/paths.ts";
import { type Agent, lineageOf } from "../../core/state.ts";
import type { ToolContext, ToolOutput } from "../../core/tool.ts";
import type { Tree } from "../tree.ts";
import { addressOf, type Target, wait } from "../wait.ts";
import { progressOf, statusesOf } from "./report.ts";

export function findTarget(tree: Tree, name: string, caller: string): Target {
  return tree.state.tasks.get(name.trim()) ?? tree.registry.find(name, caller);
}

/** Finds an agent that the caller may control, which is any below it. */
export function findBelow(tree: Tree, name: string, caller: string): Agent {
  const agent = visible(tree, tree.registry.find(name, caller), caller);
  if (agent.path !== caller && isWithin(agent.path, caller)) return agent;
  throw new Refusal(`${agent.path} is not below you (${caller}). Send it a message instead.`);
}

/** Answers a call that ended the target's work. The result that it caused joins the call's own, so no notification follows. */
export async function reportEnded(
  tree: Tree,
  target: Target,
  { agent, call, signal }: ToolContext,
): Promise<ToolOutput> {
  const output = { text: progressOf(tree, [target]), statuses: statusesOf(tree, [target]) };
  await wait(tree, { waiter: agent, targets: [target], call, signal });
  return output;
}

/** Models can't see a hidden task, or the agents that it runs. */
export function isVisible({ state }: Tree, target: Target, caller: string): boolean {
  const isHidden = (id: string) => state.tasks.get(id)?.hidden;
  if (!("path" in target)) return !isHidden(target.id);
  return lineageOf(target).every(({ path, spec }) => isWithin(caller, path) || !isHidden(spec.owner));
}

function visible<Found extends Target>(tree: Tree, target: Found, caller: string): Found {
  if (isVisible(tree, target, caller)) return target;
  throw new Refusal(`${addressOf(target)} is the user's own work, not yours. task_list shows yours.`);
}

/** Refuses a follow-up to a hidden task's agent from outside, since the work would end up in that task's outcome. */
export function checkMayWake(tree: Tree, recipient: Agent, caller: string): void {
  if (isVisible(tree, tree.registry.find(caller), ROOT)) visible(tree, recipient, caller);
}

export function findVisible(tree: Tree, name: string, caller: string): Target {
  return visible(tree, findTarget(tree, name, caller), caller);
}
