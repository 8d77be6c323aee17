import * as z from "zod";
import { interrupt } from "../../tree/cancel.ts";
import type { Tree } from "../../tree/tree.ts";
import { tool } from "../tool.ts";
import { progressOf, statusesOf } from "./report.ts";
import { collect, findBelow } from "./targets.ts";

export const interruptAgent = (tree: Tree) =>
  tool({
    name: "interrupt_agent",
    description: "Cancel a descendant's turn. It keeps its history for a follow-up.",
    effect: "journal",
    input: z.object({ target: z.string() }),
    async run({ target }, context) {
      const agent = findBelow(tree, target, context.agent);
      await interrupt(tree, agent);
      const output = { text: progressOf(tree, [agent]), statuses: statusesOf(tree, [agent]) };
      await collect(tree, agent, context);
      return output;
    },
  });
