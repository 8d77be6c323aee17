import * as z from "zod";
import { Refusal } from "../../../core/errors.ts";
import { type Agent, statusOf } from "../../../core/state.ts";
import type { ToolContext, ToolOutput } from "../../../core/tool.ts";
import { tool } from "../../../tools/tool.ts";
import { stop } from "../../../tree/cancel.ts";
import { finishCall } from "../../../tree/finish.ts";
import { statusesOf } from "../../../tree/tools/report.ts";
import { mail, sendParameters } from "../../../tree/tools/send-message.ts";
import type { Tree } from "../../../tree/tree.ts";
import { requestPlanApproval, requestShutdown, respond } from "../requests.ts";
import { teamOf } from "../state.ts";

const parameters = sendParameters.extend({
  summary: z.string().optional().describe("A few words, for lists"),
  kind: z.enum(["shutdown_request", "shutdown_response", "plan_request", "plan_response"]).optional(),
  request_id: z.string().optional().describe("For a response"),
  approve: z.boolean().optional().describe("For a response; a no needs a reason as its message"),
});

export const teamSendMessage = (tree: Tree) =>
  tool({
    name: "send_message",
    description: 'Mail an agent by name, or the whole team with "*". An idle one is woken only with trigger_turn.',
    effect: "journal",
    input: parameters,
    run(input, context) {
      const { target, message, kind, summary } = input;
      const { agent } = context;
      switch (kind) {
        case undefined: {
          const recipients = target === "*" ? everyoneBut(tree, agent) : [tree.registry.find(target, agent)];
          return mail(tree, agent, recipients, input, { summary });
        }
        case "shutdown_request": {
          if (target === "*") throw new Refusal("A shutdown request goes to one teammate. Send one to each.");
          const teammate = tree.registry.find(target, agent);
          const text = `Asked ${teammate.path} to shut down, as request ${requestShutdown(tree, agent, teammate, message)}.`;
          return { text, statuses: statusesOf(tree, [teammate]) };
        }
        case "plan_request":
          return `Sent as request ${requestPlanApproval(tree, tree.registry.find(agent), message)}. End your turn: the answer will wake you.`;
        default:
          return answer(tree, input, context);
      }
    },
  });

function answer(tree: Tree, input: z.output<typeof parameters>, { agent, call }: ToolContext): ToolOutput {
  const { request_id: id, approve, message: text } = input;
  if (id === undefined || approve === undefined) throw new Refusal("A response needs request_id and approve.");
  const { kind, from } = respond(tree, agent, {
    id,
    kind: input.kind === "plan_response" ? "plan" : "shutdown",
    approve,
    text,
  });
  const output = { text: `${approve ? "Approved" : "Rejected"} the ${kind} request of ${from}.` };
  if (kind === "shutdown" && approve) {
    // The stop ends this very turn, which would otherwise leave the call as interrupted.
    finishCall(tree, tree.registry.find(agent), call, output);
    stop(tree, tree.registry.find(agent));
  }
  return output;
}

/** The teammates that haven't shut down, and their leads. */
function everyoneBut({ state }: Tree, sender: string): Agent[] {
  const members = teamOf(state).members.filter((member) => statusOf(member, state) !== "shutdown");
  const leads = members.flatMap(({ spec }) => state.agents.get(spec.owner) ?? []);
  const everyone = [...new Set([...leads, ...members])].filter(({ path }) => path !== sender);
  if (everyone.length === 0) throw new Refusal("The team has nobody else yet. Spawn an agent with teammate: true.");
  return everyone;
}
