/** Every model request of every agent goes through here: slot, budget, journal, then the provider. */
import { sleep } from "../core/abort.ts";
import type { Spend } from "../core/events.ts";
import { ModelError, type ModelRequest, type Reply } from "../core/model.ts";
import type { Step } from "./step.ts";

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 30_000;
/** The fewest output tokens to ask for, even if the estimate says that the window is full. */
const LEAST_ROOM = 1024;

export interface Outgoing extends Omit<ModelRequest, "maxOutputTokens"> {
  /** An estimate of the input. */
  tokens: number;
}

export interface Exchange<T> {
  /** Called anew for each attempt, once it has a slot. */
  prepare(): Outgoing;
  onBegin?(): void;
  /** Keeps the streamed text from displays, as for a summary. */
  quiet?: boolean;
  /** Must record the charge. `hitBudget` means that the agent's budget cut the reply short. */
  accept(reply: Reply, charge: Spend, hitBudget: boolean): T;
}

/** The agent's own budget, or an ancestor's, has no room for another request. */
export class OutOfBudget extends Error {}

const PAUSED = Symbol("paused");

export async function request<T>(step: Step, exchange: Exchange<T>): Promise<T> {
  for (let failures = 0; ; ) {
    try {
      const outcome = await attempt(step, exchange);
      if (outcome !== PAUSED) return outcome;
    } catch (error) {
      const isTransient = error instanceof ModelError && error.fault === "transient";
      if (!isTransient || failures >= step.limits.retries) throw error;
      await sleep(Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS), step.clock, step.turn.signal);
    }
  }
}

/** After a pause, the next attempt waits for a slot until the suspension ends the turn. */
async function attempt<T>({ turn, model }: Step, exchange: Exchange<T>): Promise<T | typeof PAUSED> {
  using _slot = await turn.slot();
  const { tokens, ...outgoing } = exchange.prepare();
  const room = Math.min(model.maxOutputTokens, Math.max(model.contextWindow - tokens, LEAST_ROOM));
  const answer = await turn.reserve(model, tokens, room);
  if (answer === "agent") throw new OutOfBudget();
  if (answer === "run") return pauseForBudget(turn);
  using reservation = answer;
  const announce = () => turn.record({ type: "requested", estimate: tokens, window: model.contextWindow });
  announce();
  await turn.committed();

  let isBilled = false;
  let reply: Reply;
  try {
    reply = await model.reply(
      { ...outgoing, maxOutputTokens: reservation.maxOutputTokens },
      {
        signal: turn.signal,
        onBegin() {
          isBilled = true;
          exchange.onBegin?.();
        },
        onLimited(error) {
          turn.record({ type: "request_ended", error });
          announce();
        },
        onDelta: (kind, text) => turn.stream(exchange.quiet ? "tool" : kind, text),
      },
    );
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    turn.record({ type: "request_ended", error: error.message, ...(isBilled ? turn.charge() : {}) });
    if (error.fault !== "account") throw error;
    turn.pause({ reason: "account", message: error.message });
    return PAUSED;
  }

  const limitedBy = reply.finish === "length" ? reservation.limitedBy : undefined;
  if (limitedBy !== "run") return exchange.accept(reply, turn.charge(reply.usage), limitedBy === "agent");
  // It is asked again in full once the run has a larger budget.
  turn.record({ type: "request_ended", ...turn.charge(reply.usage) });
  return pauseForBudget(turn);
}

export function pauseForBudget(turn: Step["turn"]): typeof PAUSED {
  const { tokens, usage } = turn.state.run;
  const dollars = usage.usd === undefined ? "" : ` ($${usage.usd.toFixed(2)})`;
  turn.pause({
    reason: "budget",
    message: `The run's budget has no room for another request, after ${tokens} tokens${dollars}.`,
  });
  return PAUSED;
}
