import type { Tool } from "../../core/tool.ts";
import { followupTask } from "../../tools/collaboration/followup-task.ts";
import { interruptAgent } from "../../tools/collaboration/interrupt-agent.ts";
import { listAgents } from "../../tools/collaboration/list-agents.ts";
import { mergeAgent } from "../../tools/collaboration/merge-agent.ts";
import { sendMessage } from "../../tools/collaboration/send-message.ts";
import { spawnAgent, spawnRemotely, spawnUnchecked } from "../../tools/collaboration/spawn-agent.ts";
import { waitAgent } from "../../tools/collaboration/wait-agent.ts";
import { monitorMcp } from "../../tools/tasks/monitor-mcp.ts";
import { taskList } from "../../tools/tasks/task-list.ts";
import { taskOutput } from "../../tools/tasks/task-output.ts";
import { taskStop } from "../../tools/tasks/task-stop.ts";
import { boardTools, spawnTeammates } from "../../tools/team/index.ts";
import { teamSendMessage } from "../../tools/team/send-message.ts";
import type { Runtime } from "../runtime.ts";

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
