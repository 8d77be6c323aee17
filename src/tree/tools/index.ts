import type { Tool } from "../../core/tool.ts";
import type { Uses } from "../kernel.ts";
import { followupTask } from "./followup-task.ts";
import { interruptAgent } from "./interrupt-agent.ts";
import { listAgents } from "./list-agents.ts";
import { sendMessage } from "./send-message.ts";
import { spawnAgent } from "./spawn-agent.ts";
import { taskList } from "./task-list.ts";
import { taskOutput } from "./task-output.ts";
import { taskStop } from "./task-stop.ts";
import { waitAgent } from "./wait-agent.ts";

/** The tools for delegating and for background work, where the session has any. */
export function kernelTools(deps: Uses<"tree" | "setup" | "spawn">): Tool[] {
  const { tree, setup } = deps;
  const tasks = [taskList(tree), taskOutput(tree), taskStop(tree)];
  if (setup.settings.maxDepth === 0) return setup.hasShell ? tasks : [];
  const delegation = [sendMessage, followupTask, waitAgent, interruptAgent, listAgents].map((make) => make(tree));
  return [spawnAgent(deps), ...delegation, ...tasks];
}
