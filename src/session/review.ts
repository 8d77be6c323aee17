/** A role's `reviewer` is an ordinary child, whose result goes to the runtime rather than to the agent under review. */
import type { JSONSchema7 } from "@ai-sdk/provider";
import { onAbort } from "../core/abort.ts";
import type { Turn } from "../core/runner.ts";
import { someOf } from "../core/text.ts";
import { interrupt } from "../tree/cancel.ts";
import { answersOf, resultAt } from "../tree/settle.ts";
import { wait } from "../tree/wait.ts";
import type { Runtime } from "./runtime.ts";

const REVIEW = "review";

const VERDICT: JSONSchema7 = {
  type: "object",
  required: ["approved", "feedback"],
  properties: { approved: { type: "boolean" }, feedback: { type: "string" } },
};

/** The reviewer's objection, if the agent has a reviewer and that has one. */
export async function review({ tree, setup, spawn }: Runtime, turn: Turn): Promise<string | undefined> {
  const { agent, debt, signal } = turn;
  const role = setup.roles.find(({ name }) => name === agent.spec.role)?.reviewer;
  if (!role || agent.spec.owner === REVIEW) return undefined;

  const origin = { parent: agent, owner: REVIEW, call: `${REVIEW}-${agent.lastReply}`, unlimited: true, signal };
  const message = [
    `Review the work of ${agent.path}. Approve it only if it does what was asked.`,
    `It was asked:\n${asksOf(turn).join("\n\n")}`,
    `It answered:\n${answersOf(turn.journal, debt).join("\n\n")}`,
    `Files that it changed: ${someOf([...debt.files], 100) || "none that the runtime saw"}.`,
  ].join("\n\n");
  const reviewer = await spawn(origin, { role, name: REVIEW, message, outputSchema: VERDICT }).accepted;
  using _cancel = onAbort(signal, () => tree.state.suspended || tree.signal.aborted || interrupt(tree, reviewer));
  await wait(tree, { waiter: REVIEW, targets: [reviewer], signal });

  const { output, stop_reason, error = "" } = resultAt(turn.journal, reviewer.lastResult ?? 0);
  if (stop_reason !== "done")
    throw new Error(`The review by ${reviewer.path} ended with ${stop_reason}. ${error}`.trim());
  const { approved, feedback } = output as { approved: boolean; feedback: string };
  return approved ? undefined : feedback;
}

function asksOf({ journal, agent, debt }: Turn): string[] {
  const events = [...journal.eventsOf(agent.path, { from: debt.seq - 1 })];
  return events.flatMap((event) => (event.type === "mail" && event.kind === "task" ? [event.body] : []));
}
