/** Agents whose turns run on workers, through Temporal. Nothing of Temporal is loaded until one of them runs. */
import type { KernelExtension } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { WorktreesExtension } from "../worktrees/index.ts";
import { RemoteAgents } from "./agents.ts";
import { checkSpawn, workflowFor } from "./spawn.ts";

export function remote(
  deps: Uses<"tree" | "setup" | "toolbox" | "prompts" | "loop">,
  worktrees: WorktreesExtension,
): KernelExtension & Pick<RemoteAgents, "checkServer"> {
  const agents = new RemoteAgents(deps, worktrees.isolation);
  return {
    name: "remote",
    planSpawn(request) {
      if ((request.options.isolation ?? request.role?.isolation) !== "remote") return undefined;
      const { hasFiles } = checkSpawn(deps, request);
      return { ...(hasFiles && worktrees.isolate(request)), spec: (id) => ({ remote: workflowFor(deps, id) }) };
    },
    runnerFor: ({ spec }) => spec.remote && agents,
    halt: (agent) => agents.halt(agent),
    checkServer: () => agents.checkServer(),
    close: () => agents.close(),
  };
}
