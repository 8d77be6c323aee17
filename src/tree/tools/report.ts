/** How agents and tasks are described to a model. */

import type { Status } from "../../core/result.ts";
import { type Agent, activityOf, remarkOf, statusOf } from "../../core/state.ts";
import { brief } from "../../core/text.ts";
import type { Tree } from "../tree.ts";
import type { Target } from "../wait.ts";

const MOST_LINES = 200;

export function statusesOf(tree: Tree, targets: Target[]): Record<string, Status> {
  const agents = targets.filter((target) => "path" in target);
  return Object.fromEntries(agents.map((agent) => [agent.path, statusOf(agent, tree.state)]));
}

/** Status, activity and spend, one line each. */
export function progressOf(tree: Tree, targets: Target[]): string {
  const lines = targets
    .slice(0, MOST_LINES)
    .map((target) =>
      "path" in target
        ? agentLine(tree, target)
        : `${target.id}: ${target.status}, ${target.kind} ${brief(target.description)}`,
    );
  if (targets.length > MOST_LINES) lines.push(`… and ${targets.length - MOST_LINES} more.`);
  return lines.join("\n");
}

function agentLine({ state, deps }: Tree, agent: Agent): string {
  const seconds = Math.round((deps.clock.now() - agent.lastActive) / 1000);
  const facts = [
    statusOf(agent, state),
    activityOf(agent, state),
    remarkOf(agent),
    `last active ${seconds} s ago`,
    `${agent.subtree.tokens} tokens`,
  ];
  return `${agent.path} (${agent.spec.id}): ${facts.filter(Boolean).join(", ")}`;
}
