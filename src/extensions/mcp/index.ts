/** The tools of MCP servers: the session's, which all agents share, and a role's own. */
import type { KernelExtension } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { McpConnection } from "./connect.ts";
import { monitorMcp } from "./monitor-mcp.ts";
import { RoleServers } from "./role-servers.ts";

export function mcp(deps: Uses<"tree" | "setup" | "prompts">, shared: McpConnection): KernelExtension {
  const { servers, settings, hasShell, warnings } = deps.setup;
  const hasTasks = settings.maxDepth > 0 || hasShell;
  const monitor = hasTasks && Object.keys(servers).length > 0 ? [monitorMcp(deps.tree, shared)] : [];
  const roleServers = new RoleServers(deps);
  warnings.push(...shared.problems);
  return {
    name: "mcp",
    tools: [...monitor, ...shared.tools],
    toolOf: (agent, name) => roleServers.toolOf(agent, name),
    beforeTurn: (turn) => roleServers.start(turn),
    afterHandoff: (turn) => roleServers.restart(turn),
  };
}
