/** Every model request of every agent goes through here: slot, budget, journal, then the provider. */
import type { Spend } from "../core/events.ts";
import { ModelError, type ModelRequest, type Reply } from "../core/model.ts";
import type { Agent } from "../core/state.ts";
import { userMessage } from "./messages.ts";
import { backOff, isDown, OUTAGE_MINUTES, waitForModel } from "./outage.ts";
import { checkedUsage } from "./reported-usage.ts";
import type { Step } from "./step.ts";

/** OpenAI takes no smaller output cap. */
const PROBE = { system: "This is a test of the connection.", tools: [], tokens: 50, maxOutputTokens: 16 };
/** The fewest output tokens to ask for, even if the estimate says that the window is full. */
const LEAST_ROOM = 1024;

export interface Outgoing extends Omit<ModelRequest, "maxOutputTokens"> {
  /** An estimate of the input. */
  tokens: number;
  maxOutputTokens?: number;
}

export interface Exchange<T> {
  /** Called anew for each attempt, once it has a slot. */
  prepare(): Outgoing;
  onBegin?(): void;
  onOutput?(): void;
  /** Keeps the streamed text from displays, as for a summary. */
  quiet?: boolean;
  /** Goes before the cause of a failure, where displays show it. */
  preface?: string;
  /** Must record the charge. `hitBudget` means that the agent's budget cut the reply short. */
  accept(reply: Reply, charge: Spend, hitBudget: boolean): T;
}

/** The agent's own budget, or an ancestor's, has no room for another request. */
export class OutOfBudget extends Error {}

const PAUSED = Symbol("paused");

/**
 * Once the retries are spent, a probe tells whose fault it is. If the model answers it, the request has one last try.
 * If not, the agent waits for the model, and then starts anew.
 */
export async function request<T>(step: Step, exchange: Exchange<T>): Promise<T> {
  const { turn, model, limits } = step;
  for (let failures = 0; ; ) {
    try {
      const outcome = await attempt(step, exchange);
      if (outcome !== PAUSED) return outcome;
    } catch (error) {
      if (!isTransient(error) || limits.retries === 0) throw error;
      if (!isDown(model) && failures > limits.retries) throw error;
      if (!isDown(model) && failures < limits.retries) {
        await backOff(step, failures++, error.retryAfterMs);
        continue;
      }
      if (error.unreached && !hasAnswered(step)) throw error;
      const verdict = await waitForModel(step, () => probe(step));
      failures = verdict === "up" ? limits.retries + 1 : 0;
      // The agents that waited don't all come back at once.
      if (verdict === "back") await backOff(step, 2);
      if (verdict === "down")
        turn.pause({ reason: "outage", message: `No answer for ${OUTAGE_MINUTES} minutes. ${error.message}` });
    }
  }
}

function isTransient(error: unknown): error is ModelError {
  return error instanceof ModelError && error.fault === "transient";
}

/** The journal knows, so a run that is resumed while the network is still down waits again. */
function hasAnswered({ turn }: Step): boolean {
  const providerOf = ({ spec }: Agent) => spec.model.split("/")[0];
  return turn.state.agents.values().some((each) => each.lastReply && providerOf(each) === providerOf(turn.agent));
}

/** Whether the model answers the smallest of requests. Even a refusal or half an answer shows that it is there. */
async function probe(step: Step): Promise<boolean> {
  const { turn } = step;
  let hasOutput = false;
  try {
    await attempt(step, {
      prepare: () => ({ ...PROBE, messages: [userMessage("Say OK.")], cacheKey: turn.agent.spec.id }),
      quiet: true,
      onOutput() {
        hasOutput = true;
      },
      preface: `Waiting up to ${OUTAGE_MINUTES} minutes for the provider. `,
      accept: (_reply, charge) => turn.record({ type: "request_ended", ...charge }),
    });
    return true;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return hasOutput || !isTransient(error);
  }
}

/** After a pause, the next attempt waits for a slot until the suspension ends the turn. */
async function attempt<T>(step: Step, exchange: Exchange<T>): Promise<T | typeof PAUSED> {
  const { turn, model } = step;
  using _slot = await turn.slot();
  const { tokens, maxOutputTokens = model.maxOutputTokens, ...outgoing } = exchange.prepare();
  const room = Math.min(maxOutputTokens, Math.max(model.contextWindow - tokens, LEAST_ROOM));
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
        onDelta(kind, text) {
          if (text) exchange.onOutput?.();
          turn.stream(exchange.quiet ? "tool" : kind, text);
        },
      },
    );
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    const cause = (exchange.preface ?? "") + error.message;
    turn.record({ type: "request_ended", error: cause, ...(isBilled ? turn.charge() : {}) });
    if (error.fault !== "account") throw error;
    turn.pause({ reason: "account", message: error.message });
    return PAUSED;
  }

  const charge = turn.charge(await checkedUsage(step, outgoing, tokens, reply));
  const limitedBy = reply.finish === "length" ? reservation.limitedBy : undefined;
  if (limitedBy !== "run") return exchange.accept(reply, charge, limitedBy === "agent");
  // It is asked again in full once the run has a larger budget.
  turn.record({ type: "request_ended", ...charge });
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
