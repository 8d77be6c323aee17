import * as z from "zod";
import { interrupt } from "../../tree/cancel.ts";
import type { Tree } from "../../tree/tree.ts";
import { tool } from "../tool.ts";
import { findBelow, reportEnded } from "./targets.ts";

export const interruptAgent = (tree: Tree) =>
  tool({
    name: "interrupt_agent",
    description: "Cancel a descendant's turn. It keeps its history for a follow-up.",
    effect: "journal",
    input: z.object({ target: z.string() }),
    async run({ target }, context) {
      const agent = findBelow(tree, target, context.agent);
      await interrupt(tree, agent);
      return await reportEnded(tree, agent, context);
    },
  });
