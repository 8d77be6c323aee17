import { onAbort } from "../core/abort.ts";
import type { Clock } from "../core/clock.ts";
import { type Model, ModelError, type ModelRequest, type Reply, type ReplyOptions } from "../core/model.ts";
import type { ProviderAdapter } from "./adapter.ts";
import { diagnose, type Origin, RateLimit } from "./faults.ts";
import type { ModelLimits } from "./limits.ts";
import type { Pricer } from "./price.ts";
import type { RateLimiter } from "./rate-limiter.ts";
import { splittingDeltas } from "./think-tags.ts";

const RATE_LIMIT_MINUTES = 10;
/** Keeps a `retry-after` of zero from becoming a busy loop. */
const SHORTEST_PAUSE_MS = 20;

/**
 * How many timeouts a stream may last on pings alone. Hidden thinking sends only pings, but so may a server whose model
 * has died.
 */
const MAX_PING_TIMEOUTS = 6;

interface Parts {
  origin: Origin;
  limits: ModelLimits;
  connect(): Promise<ProviderAdapter>;
  limiter: RateLimiter;
  price: Pricer | undefined;
  clock: Clock;
  streamTimeoutMs: number;
}

/** Wraps a provider adapter with rate limiting, a timeout, clear errors and pricing. */
export function createModel({ origin, limits, connect, limiter, price, clock, streamTimeoutMs }: Parts): Model {
  let adapter: Promise<ProviderAdapter> | undefined;
  let isReached = false;

  /** One try. It rejects on abort or timeout, even if the adapter ignores its signal. */
  async function attempt(request: ModelRequest, { signal, onBegin, onDelta }: ReplyOptions): Promise<Reply> {
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const controller = new AbortController();
    const fail = (reason: unknown) => {
      reject(reason);
      controller.abort(reason);
    };
    using _listener = onAbort(signal, () => fail(signal.reason));
    using silence = watchSilence(clock, streamTimeoutMs, (ms) =>
      fail(new ModelError("transient", `${origin.id} sent nothing for ${Math.round(ms) / 1000} s.`)),
    );
    const call = { signal: controller.signal, onBegin, onDelta, onActivity: silence.reset, onPing: silence.extend };
    adapter ??= connect();
    adapter.then((send) => send(request, call)).then(resolve, fail);
    return await promise;
  }

  async function reply(request: ModelRequest, options: ReplyOptions): Promise<Reply> {
    const { signal, onBegin, onLimited, onDelta } = options;
    let deadline: number | undefined;
    let begun = false;
    const begin = () => {
      begun = true;
      onBegin();
    };
    for (;;) {
      await limiter.acquire(signal, deadline !== undefined);
      try {
        const answer = await attempt(request, { signal, onBegin: begin, onDelta: splittingDeltas(onDelta) });
        isReached = true;
        limiter.succeeded();
        // A failure to work out the price must not lose a reply that has been paid for.
        const usd = price && answer.usage && (answer.usage.usd ?? (await price(answer.usage).catch(() => undefined)));
        if (answer.usage && usd !== undefined) answer.usage.usd = usd;
        return answer;
      } catch (cause) {
        signal.throwIfAborted();
        const error = diagnose(cause, origin, clock.now());
        isReached ||= !error.unreached;
        error.unreached = !isReached;
        if (!(error instanceof RateLimit)) throw error;
        if (deadline === undefined && !begun) onLimited?.(error.message);
        deadline ??= clock.now() + RATE_LIMIT_MINUTES * 60_000;
        if (clock.now() + (error.retryAfterMs ?? 0) > deadline) {
          const reason = new ModelError("account", `Limited for over ${RATE_LIMIT_MINUTES} minutes. ${error.message}`);
          limiter.giveUp(reason);
          throw reason;
        }
        limiter.rateLimited(
          error.retryAfterMs === undefined ? undefined : Math.max(error.retryAfterMs, SHORTEST_PAUSE_MS),
        );
        // Part of the reply has already streamed, so the caller must record this attempt before any retry.
        if (begun) throw error;
      } finally {
        limiter.release();
      }
    }
  }

  return { id: origin.id, ...limits, reply, ...(price && { price }) };
}

/** One timer a request: activity only notes the time, and the timer sleeps again for what is left. */
function watchSilence(clock: Clock, ms: number, action: (silentMs: number) => void) {
  let last = clock.now();
  let allowed = ms;
  let timer = clock.after(ms, function check() {
    const left = last + allowed - clock.now();
    if (left > 0) timer = clock.after(left, check);
    else action(allowed);
  });
  return {
    reset() {
      last = clock.now();
      allowed = ms;
    },
    extend() {
      allowed = Math.min(clock.now() - last + ms, MAX_PING_TIMEOUTS * ms);
    },
    [Symbol.dispose]: () => timer[Symbol.dispose](),
  };
}
