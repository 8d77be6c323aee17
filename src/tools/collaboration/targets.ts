import { Refusal } from "../../core/errors.ts";
import { isWithin } from "../../core/paths.ts";
import type { Agent } from "../../core/state.ts";
import type { ToolContext, ToolOutput } from "../../core/tool.ts";
import type { Tree } from "../../tree/tree.ts";
import { type Target, wait } from "../../tree/wait.ts";
import { progressOf, statusesOf } from "./report.ts";

export function findTarget(tree: Tree, name: string, caller: string): Target {
  return tree.state.tasks.get(name.trim()) ?? tree.registry.find(name, caller);
}

/** An agent has power only over what is below it. */
export function findBelow(tree: Tree, name: string, caller: string): Agent {
  const agent = tree.registry.find(name, caller);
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
