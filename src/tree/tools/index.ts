import type { Tool } from "../../core/tool.ts";
import { monitorMcp } from "../../extensions/mcp/monitor-mcp.ts";
import { boardTools, spawnTeammates } from "../../extensions/teams/index.ts";
import { teamSendMessage } from "../../extensions/teams/tools/send-message.ts";
import { mergeAgent } from "../../extensions/worktrees/merge-agent.ts";
import type { Runtime } from "../../session/runtime.ts";
import { followupTask } from "./followup-task.ts";
import { interruptAgent } from "./interrupt-agent.ts";
import { listAgents } from "./list-agents.ts";
import { sendMessage } from "./send-message.ts";
import { spawnAgent, spawnRemotely, spawnUnchecked } from "./spawn-agent.ts";
import { taskList } from "./task-list.ts";
import { taskOutput } from "./task-output.ts";
import { taskStop } from "./task-stop.ts";
import { waitAgent } from "./wait-agent.ts";

/** A feature's tools and parameters are there only while it is on, so that nobody else pays for them. */
export function builtInTools({ tree, setup, mcp, spawn, merges, workflows }: Runtime): Tool[] {
  const { team, temporal, maxDepth } = setup.settings;
  const tasks: Tool[] = [taskList(tree), taskOutput(tree), taskStop(tree)];
  if (Object.keys(setup.servers).length > 0) tasks.push(monitorMcp(tree, mcp));
  const hasShell = setup.tools.some(({ name }) => name === "bash");
  if (maxDepth === 0) return hasShell ? tasks : [];
  const extensions = [
    ...(team ? [spawnTeammates] : []),
    ...(temporal ? [spawnRemotely] : []),
    ...(hasShell ? [] : [spawnUnchecked]),
  ];
  return [
    spawnAgent(tree, spawn, [...workflows.spawnExtensions(), ...extensions]),
    team ? teamSendMessage(tree) : sendMessage(tree),
    followupTask(tree),
    waitAgent(tree),
    interruptAgent(tree),
    listAgents(tree),
    mergeAgent(tree, (child, into, request) => merges.mergeFinished(child, into, request), hasShell),
    ...tasks,
    ...(team ? boardTools(tree) : []),
    ...workflows.tools(),
  ];
}
