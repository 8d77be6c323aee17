import { hash } from "node:crypto";
import { onAbort } from "../core/abort.ts";
import type { Clock } from "../core/clock.ts";

const FIRST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 60_000;
/** Successes in a row before the limit is raised. The number doubles each time that a higher limit is refused. */
const MIN_SUCCESSES = 8;
const MAX_SUCCESSES = 64;

interface Waiter {
  resolve(): void;
  reject(reason: unknown): void;
}

/**
 * Limits concurrent requests. There is no limit until the provider refuses one, and then it follows what the provider
 * accepts.
 */
export class RateLimiter {
  readonly #clock: Clock;
  readonly #queue: Waiter[] = [];
  #active = 0;
  #limit = Number.POSITIVE_INFINITY;
  #pausedUntil = 0;
  #pauseMs = FIRST_PAUSE_MS;
  #timer: Disposable | undefined;
  #successes = 0;
  #successesNeeded = MIN_SUCCESSES;
  /** The limit went up, and may turn out too high. */
  #probing = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Waits for a place, which `release` gives back. A request that was refused before goes `first`. */
  async acquire(signal: AbortSignal, first: boolean): Promise<void> {
    signal.throwIfAborted();
    if (this.#queue.length === 0 && this.#hasRoom()) return void this.#active++;
    const waiter = Promise.withResolvers<void>();
    if (first) this.#queue.unshift(waiter);
    else this.#queue.push(waiter);
    using _listener = onAbort(signal, () => {
      const place = this.#queue.indexOf(waiter);
      if (place >= 0) this.#queue.splice(place, 1);
      waiter.reject(signal.reason);
      this.#admit();
    });
    this.#admit();
    await waiter.promise;
  }

  release(): void {
    this.#active--;
    this.#admit();
  }

  succeeded(): void {
    this.#pauseMs = FIRST_PAUSE_MS;
    if (++this.#successes < this.#successesNeeded) return;
    if (this.#probing) this.#successesNeeded = MIN_SUCCESSES;
    this.#successes = 0;
    this.#limit = Math.ceil(this.#limit * 1.5);
    this.#probing = true;
  }

  /**
   * Call before `release`. The new limit is the number of other requests in flight, since the provider accepted those.
   */
  rateLimited(retryAfterMs: number | undefined): void {
    const now = this.#clock.now();
    if (this.#probing && Number.isFinite(this.#limit))
      this.#successesNeeded = Math.min(this.#successesNeeded * 2, MAX_SUCCESSES);
    this.#probing = false;
    this.#successes = 0;
    this.#limit = Math.max(1, Math.min(this.#limit, this.#active - 1));
    if (retryAfterMs !== undefined) this.#pausedUntil = Math.max(this.#pausedUntil, now + retryAfterMs);
    else if (now >= this.#pausedUntil) {
      this.#pausedUntil = now + this.#pauseMs;
      this.#pauseMs = Math.min(this.#pauseMs * 2, LONGEST_PAUSE_MS);
    }
  }

  /** Rejects every waiting request, since each would run into the same limit. */
  giveUp(reason: Error): void {
    for (const waiter of this.#queue.splice(0)) waiter.reject(reason);
  }

  #hasRoom(): boolean {
    return this.#active < this.#limit && this.#clock.now() >= this.#pausedUntil;
  }

  #admit(): void {
    this.#timer?.[Symbol.dispose]();
    this.#timer = undefined;
    while (this.#queue.length > 0 && this.#hasRoom()) {
      this.#active++;
      this.#queue.shift()?.resolve();
    }
    if (this.#queue.length === 0 || this.#active >= this.#limit) return;
    this.#timer = this.#clock.after(Math.max(0, this.#pausedUntil - this.#clock.now()), () => this.#admit());
  }
}

/** Sessions in one process that use one key share its limit, so they share a rate limiter. */
const limiters = new WeakMap<Clock, Map<string, RateLimiter>>();

export function sharedRateLimiter(url: string, key: string | undefined, clock: Clock): RateLimiter {
  // Hashed, since the map outlives the session that holds the key.
  const account = hash("sha256", `${url} ${key ?? ""}`);
  const byAccount = limiters.get(clock) ?? new Map<string, RateLimiter>();
  const limiter = byAccount.get(account) ?? new RateLimiter(clock);
  limiters.set(clock, byAccount.set(account, limiter));
  return limiter;
}
