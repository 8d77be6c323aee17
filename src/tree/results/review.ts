import { JUDGE } from "../../core/paths.ts";
import type { Turn } from "../../core/runner.ts";
import { childByCall } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import type { Uses } from "../kernel.ts";
import { consult } from "./consult.ts";

/** Asks the role's `reviewer`, if it has one. Gives its feedback if it rejects the work. */
export async function review(deps: Uses<"tree" | "spawn">, turn: Turn, answers: string[]): Promise<string | undefined> {
  const { agent, pending, signal } = turn;
  const role = agent.spec.reviewer;
  if (!role || agent.spec.owner === JUDGE) return undefined;

  const { asks, files } = unreviewed(turn);
  const message = [
    `Review the work of ${agent.path}. Approve it only if it does what was asked.`,
    `It was asked:\n${asks.join("\n\n")}`,
    `It answered:\n${answers.join("\n\n")}`,
    `Files that it changed: ${someOf([...new Set([...files, ...pending.files])], 100) || "none that the runtime saw"}.`,
  ].join("\n\n");
  const origin = { parent: agent, call: callOf(agent.lastReply), signal };
  const { approved, feedback } = await consult(deps, origin, { role, name: "review", message });
  return approved ? undefined : feedback;
}

const callOf = (reply?: number) => `review-${reply}`;

/** The jobs and files since the last passed review. An interrupt, a limit or a plan can split a job over results. */
function unreviewed({ agent, journal, state }: Turn): { asks: string[]; files: string[] } {
  let work: ReturnType<typeof unreviewed> = { asks: [], files: [] };
  let reply: number | undefined;
  for (const event of journal.eventsOf(agent.path)) {
    if (event.type === "mail" && event.kind === "task") work.asks.push(event.body);
    if (event.type === "replied") reply = event.seq;
    if (event.type !== "agent_result") continue;
    const hasPassed = event.stop_reason === "done" && childByCall(state, agent.path, callOf(reply));
    work = hasPassed ? { asks: [], files: [] } : { ...work, files: [...work.files, ...event.body.files] };
  }
  return work;
}
