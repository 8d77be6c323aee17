import * as z from "zod";
import { tool } from "../../tools/tool.ts";
import { interrupt } from "../cancel.ts";
import type { Tree } from "../tree.ts";
import { findBelow, reportEnded } from "./targets.ts";

export const interruptAgent = (tree: Tree) =>
  tool({
    name: "interrupt_agent",
    description: "Cancel a descendant's turn. It keeps its history for a follow-up.",
    effect: "journal",
    optIn: true,
    input: z.object({ target: z.string() }),
    async run({ target }, context) {
      const agent = findBelow(tree, target, context.agent);
      await interrupt(tree, agent);
      return await reportEnded(tree, agent, context);
    },
  });
