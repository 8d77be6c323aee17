import type { Turn } from "../../core/runner.ts";
import { someOf } from "../../core/text.ts";
import { answersOf } from "../../tree/settle.ts";
import type { Runtime } from "../runtime.ts";
import { consult, JUDGE } from "./consult.ts";

/** The objection of the role's `reviewer`, if it has one and that has one. */
export async function review(runtime: Runtime, turn: Turn): Promise<string | undefined> {
  const { agent, debt, signal, journal } = turn;
  const role = runtime.setup.roles.find(({ name }) => name === agent.spec.role)?.reviewer;
  if (!role || agent.spec.owner === JUDGE) return undefined;

  const events = [...journal.eventsOf(agent.path, { from: debt.seq - 1 })];
  const asks = events.flatMap((event) => (event.type === "mail" && event.kind === "task" ? [event.body] : []));
  const message = [
    `Review the work of ${agent.path}. Approve it only if it does what was asked.`,
    `It was asked:\n${asks.join("\n\n")}`,
    `It answered:\n${answersOf(journal, debt).join("\n\n")}`,
    `Files that it changed: ${someOf([...debt.files], 100) || "none that the runtime saw"}.`,
  ].join("\n\n");
  const origin = { parent: agent, call: `review-${agent.lastReply}`, signal };
  const { approved, feedback } = await consult(runtime, origin, { role, name: "review", message });
  return approved ? undefined : feedback;
}
