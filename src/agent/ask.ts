/** The first half of a step: deliver the mail, ask the model, and record its reply. */

import type { Spend } from "../core/events.ts";
import { ModelError, type Reply, type ReplyPart, replyTextOf } from "../core/model.ts";
import type { Ending } from "../core/result.ts";
import type { Turn } from "../core/runner.ts";
import type { Agent } from "../core/state.ts";
import { compact, isNearlyFull } from "./compact.ts";
import type { History } from "./history.ts";
import { endOrNudge } from "./nudges.ts";
import { type Exchange, request } from "./request.ts";
import type { Step } from "./step.ts";

/** Returns how the turn ends, unless the reply has tool calls or the model is asked to go on. */
export async function ask(step: Step, onBegin?: () => void): Promise<Ending | undefined> {
  const { turn, history, prompt, promptTokens } = step;
  const exchange: Exchange<Ending | undefined> = {
    onBegin,
    prepare() {
      turn.deliver();
      if (isNearlyFull(step)) throw new ModelError("overflow", "The context window is nearly full.");
      const { messages, shared } = history;
      const { reasoning } = turn.agent.spec;
      const tokens = history.tokens(promptTokens);
      return { ...prompt, messages, reasoning, cacheKey: cacheKeyOf(turn.agent), sharedMessages: shared, tokens };
    },
    accept: (reply, charge, hitBudget) =>
      recordReply(turn, history, reply, charge).length > 0
        ? undefined
        : endOrNudge(step, reply, endingOf(reply, hitBudget)),
  };
  try {
    return await request(step, exchange);
  } catch (error) {
    if (!(error instanceof ModelError && error.fault === "overflow" && history.reducible)) throw error;
  }
  await compact(step);
  return await request(step, exchange);
}

/** Returns the reply's tool calls, with the ids under which they are journaled. */
export function recordReply(turn: Turn, history: History, reply: Reply, charge: Spend) {
  const content = usableContent(reply, history);
  const calls = content.flatMap((part) =>
    part.type === "tool-call" ? [{ id: part.toolCallId, tool: part.toolName }] : [],
  );
  turn.record({ type: "replied", ...charge, calls, body: { content, malformed: reply.malformed } });
  return calls;
}

function cacheKeyOf({ spec, parent }: Agent): string {
  return spec.fork?.turns === "all" && parent ? cacheKeyOf(parent) : spec.id;
}

/** Drops the calls of a reply that was cut off, and gives a new id to any call whose id is missing or in use. */
function usableContent({ content, finish }: Reply, history: History): ReplyPart[] {
  if (finish !== "stop") return content.filter(({ type }) => type !== "tool-call");
  const taken = new Set<string>();
  return content.map((part) => {
    if (part.type !== "tool-call") return part;
    let id = part.toolCallId;
    for (let count = history.callIds.size + taken.size; !id || taken.has(id) || history.callIds.has(id); ) {
      id = `call_${String(++count).padStart(4, "0")}`;
    }
    taken.add(id);
    return { ...part, toolCallId: id };
  });
}

export function endingOf(reply: Reply, hitBudget: boolean): Ending {
  const { finish } = reply;
  if (finish === "length") return { stop_reason: hitBudget ? "budget_exceeded" : "truncated" };
  if (finish === "filtered") return { stop_reason: "error", error: "The provider refused to go on with the answer." };
  return replyTextOf(reply)
    ? { stop_reason: "done" }
    : { stop_reason: "empty", error: "The model's answer was empty." };
}
