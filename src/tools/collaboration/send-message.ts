import * as z from "zod";
import { followUp, send } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { tool } from "../tool.ts";
import { statusesOf } from "./report.ts";

export const sendMessage = (tree: Tree) =>
  tool({
    name: "send_message",
    description: "Mail an agent, by path or id. It reads it at its next step; an idle one isn't woken.",
    effect: "journal",
    input: z.object({
      target: z.string(),
      message: z.string(),
      trigger_turn: z.boolean().optional().describe("As followup_task"),
    }),
    run({ target, message, trigger_turn }, { agent }) {
      const recipient = tree.registry.find(target, agent);
      (trigger_turn ? followUp : send)(tree, agent, recipient, message);
      const idle = recipient.debt ? "" : " It is idle, and will read it once followup_task wakes it.";
      return { text: `Sent to ${recipient.path}.${idle}`, statuses: statusesOf(tree, [recipient]) };
    },
  });
