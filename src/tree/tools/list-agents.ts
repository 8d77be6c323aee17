import { posix } from "node:path";
import * as z from "zod";
import { tool } from "../../tools/tool.ts";
import type { Tree } from "../tree.ts";
import { progressOf } from "./report.ts";
import { isVisible } from "./targets.ts";

export const listAgents = (tree: Tree) =>
  tool({
    name: "list_agents",
    description: "List agents with status, activity and spend.",
    effect: "journal",
    optIn: true,
    input: z.object({ path_prefix: z.string().optional() }),
    run({ path_prefix }, { agent }) {
      const prefix = posix.resolve(agent, path_prefix || "/");
      const agents = tree.state.agents
        .values()
        .filter((each) => each.path.startsWith(prefix) && isVisible(tree, each, agent));
      return progressOf(tree, agents.toArray()) || `No agent's path begins with ${prefix}.`;
    },
  });
