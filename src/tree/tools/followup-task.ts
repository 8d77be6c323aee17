import * as z from "zod";
import { tool } from "../../tools/tool.ts";
import { followUp, howResultComes } from "../mail.ts";
import type { Tree } from "../tree.ts";
import { statusesOf } from "./report.ts";
import { checkMayWake, findBelow } from "./targets.ts";

export const followupTask = (tree: Tree) =>
  tool({
    name: "followup_task",
    description: "Give an agent more work, whatever its status. It keeps its history, and owes you a result.",
    effect: "journal",
    optIn: true,
    input: z.object({
      target: z.string(),
      message: z.string(),
      token_budget: z.int().positive().optional().describe("Its new total"),
    }),
    run({ target, message, token_budget }, { agent }) {
      // Otherwise a child could have its own ceiling lifted by a sibling, or lift its parent's.
      const recipient = token_budget ? findBelow(tree, target, agent) : tree.registry.find(target, agent);
      checkMayWake(tree, recipient, agent);
      followUp(tree, agent, recipient, message, { budget: token_budget });
      const next = howResultComes(tree, tree.registry.find(agent));
      return { text: `Sent to ${recipient.path}. ${next}`, statuses: statusesOf(tree, [recipient]) };
    },
  });
