/** The events that end a request or a call, whether it finished or was cut off. */
import type { NewEvent, Spend } from "../core/events.ts";
import type { Agent } from "../core/state.ts";
import type { FileView, ToolOutput } from "../core/tool.ts";
import { estimateTokens, noUsage, type Usage, weigh } from "../core/usage.ts";
import { costOf } from "./budget.ts";
import type { Tree } from "./tree.ts";
import type { ActiveTurn } from "./turn.ts";

/** A request that was cut off reports no usage, but is billed all the same. */
export function chargeFor(tree: Tree, agent: Agent, usage = estimateUsage(agent, tree.turns.get(agent))): Spend {
  return { usage, tokens: weigh(usage, tree.limits.cachedWeight) };
}

export function estimateUsage({ pending }: Agent, turn?: Pick<ActiveTurn, "streamed" | "rates">): Usage {
  const input_tokens = pending?.request ?? 0;
  const output_tokens = estimateTokens(turn?.streamed ?? "");
  const usd = turn?.rates ? costOf(turn.rates, input_tokens, output_tokens) : pending?.requestUsd;
  return { ...noUsage(), requests: 1, input_tokens, output_tokens, usd, estimated: true };
}

export function finishCall(tree: Tree, agent: Agent, call: string, output: ToolOutput, files?: FileView[]): void {
  for (const event of finishEventsOf(agent, call, output, files)) tree.record(agent.path, event);
}

/** A call that never started gets its start too, so that a UI always sees a pair. */
export function* finishEventsOf(
  agent: Agent,
  call: string,
  output: ToolOutput,
  files?: FileView[],
): Generator<NewEvent> {
  const open = agent.pending?.calls.get(call);
  if (!open) return;
  const { tool, subject } = open;
  const { text, images, failed, statuses } = output;
  if (subject === undefined) yield { type: "tool_started", call, tool, subject: "" };
  yield { type: "tool_finished", call, tool, failed, files, statuses, body: { text, images } };
}
