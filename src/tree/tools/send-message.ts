import * as z from "zod";
import type { MailOptions } from "../../core/events.ts";
import type { Agent } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { tool } from "../../tools/tool.ts";
import { checkChatter, followUp, send } from "../mail.ts";
import type { Tree } from "../tree.ts";
import { statusesOf } from "./report.ts";
import { checkMayWake } from "./targets.ts";

export const sendParameters = z.object({
  target: z.string(),
  message: z.string(),
  trigger_turn: z.boolean().optional().describe("As followup_task"),
});

export const sendMessage = (tree: Tree) =>
  tool({
    name: "send_message",
    description: "Mail an agent, by path or id. It reads it at its next step; an idle one isn't woken.",
    effect: "journal",
    input: sendParameters,
    run: (input, { agent }) => mail(tree, agent, [tree.registry.find(input.target, agent)], input),
  });

export function mail(
  tree: Tree,
  from: string,
  recipients: Agent[],
  { message, trigger_turn }: z.output<typeof sendParameters>,
  labels?: MailOptions["labels"],
): ToolOutput {
  // Every recipient is checked first, so that all get it or none does.
  for (const to of trigger_turn ? recipients : []) {
    checkMayWake(tree, to, from);
    checkChatter(tree, from, to);
  }
  for (const to of recipients) (trigger_turn ? followUp : send)(tree, from, to, message, { labels });
  const names = (agents: Agent[]) => someOf(agents.map(({ path }) => path));
  const idle = names(recipients.filter(({ pending }) => !pending));
  const text = `Sent to ${names(recipients)}.${idle && ` Idle, and so not reading it before a follow-up: ${idle}.`}`;
  return { text, statuses: statusesOf(tree, recipients) };
}
