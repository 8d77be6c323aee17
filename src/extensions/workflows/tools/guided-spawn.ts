import * as z from "zod";
import { Refusal } from "../../../core/errors.ts";
import type { SpawnWrapper } from "../../../tree/tools/spawn-agent.ts";
import type { WorkflowTasks } from "../tasks.ts";

const parameters = {
  workflow_id: z.string().optional().describe("A guided workflow's task"),
  node: z.string().optional().describe("The node to start"),
  needs: z.array(z.string()).optional().describe("To add a new node"),
};

/** Lets `spawn_agent` start a node of a guided workflow. */
export const guidedSpawn = (workflows: WorkflowTasks): SpawnWrapper<typeof parameters> => ({
  parameters,
  wrap(spawn, { workflow_id, node, needs }) {
    if (!workflow_id && !node && !needs?.length) return spawn;
    if (!workflow_id || !node)
      throw new Refusal("To start a node of a guided workflow, give both workflow_id and node.");
    return (origin, options) => {
      if (options.teammate || options.planRequired)
        throw new Refusal("A node can't be a teammate. Leave out teammate and plan_required.");
      return { accepted: workflows.choose(workflow_id.trim(), origin, { node: node.trim(), needs, options }) };
    };
  },
});
