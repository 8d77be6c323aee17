/** Pi's models as Covey's. Requests go through Pi, so its logins and providers work, and Covey never holds a key. */
import { systemClock as clock } from "../../core/clock.ts";
import type { Model } from "../../core/model.ts";
import { DELTAS, failureOf, replyOf, toPi, usageToPi } from "../../extensions/programs/pi/messages.ts";
import type { Usage } from "../../index.ts";
import type { ProviderAdapter } from "../../models/adapter.ts";
import { createModel } from "../../models/model.ts";
import { RateLimiter } from "../../models/rate-limiter.ts";
import type { Context, PiModel } from "./api.ts";

/** Each request in flight reserves its cap from the budget. */
const MOST_OUTPUT = 32_000;

export function idOf({ provider, id }: PiModel): string {
  return `${provider}/${id}`;
}

/** By `provider/id` or by id alone, among those that Pi has credentials for. */
export function findPiModel(context: Context, name: string, streamTimeoutMs: number): Model | undefined {
  const models = [context.model ?? [], context.modelRegistry.getAvailable()].flat();
  const model = models.find((each) => idOf(each) === name) ?? models.find(({ id }) => id === name);
  if (!model) return undefined;
  return createModel({
    origin: { id: idOf(model), keyVariable: "Pi's login" },
    limits: { contextWindow: model.contextWindow, maxOutputTokens: Math.min(model.maxTokens, MOST_OUTPUT) },
    connect: async () => wireOf(context, model),
    limiter: new RateLimiter(clock),
    price: model.cost.input > 0 ? async (usage) => priceOf(model, usage) : undefined,
    clock,
    streamTimeoutMs,
  });
}

function wireOf(context: Context, model: PiModel): ProviderAdapter {
  const author = { api: model.api, provider: model.provider, model: model.id };
  return async ({ system, tools, messages, reasoning, maxOutputTokens, cacheKey }, call) => {
    const effort = reasoning ?? context.thinkingLevel;
    let refusal = {};
    const request = {
      systemPrompt: system,
      tools: tools.map(({ name, description, inputSchema }) => ({ name, description, parameters: inputSchema })),
      messages: messages.flatMap((message) => toPi(message, author)),
    };
    const stream = context.modelRegistry.streamSimple(model, request, {
      signal: call.signal,
      maxTokens: maxOutputTokens,
      // Covey retries, and accounts for each attempt.
      maxRetries: 0,
      sessionId: cacheKey,
      reasoning: effort === "none" || effort === "off" ? undefined : effort,
      onResponse({ status, headers }) {
        refusal = status < 300 ? {} : { statusCode: status, responseHeaders: headers };
      },
    });
    for await (const { type, delta } of stream) {
      call.onActivity();
      if (type === "start") call.onBegin();
      if (delta) call.onDelta(DELTAS[type as keyof typeof DELTAS], delta);
    }
    const answer = await stream.result();
    const failure = failureOf(answer);
    if (failure) throw Object.assign(new Error(failure), refusal);
    return replyOf(answer);
  };
}

function priceOf({ cost }: PiModel, usage: Usage): number {
  const { input, output, cacheRead, cacheWrite } = usageToPi(usage);
  const written = cacheWrite * Math.max(cost.cacheWrite, cost.input);
  return (input * cost.input + output * cost.output + cacheRead * cost.cacheRead + written) / 1e6;
}
