import { setImmediate as nextTurn } from "node:timers/promises";
import { type Clock, systemClock } from "../core/clock.ts";

/** What `manualClock` returns. */
export interface ManualClock extends Clock {
  /** Fires the timers that fall due, in order, and lets the work that each one starts settle. */
  advance(ms: number): Promise<void>;
  /** The number of timers that have neither fired nor been cancelled. */
  readonly pending: number;
}

/** A clock that moves only on `advance`. Actions given to `soon` run without it. */
export function manualClock(start = 0): ManualClock {
  const timers = new Set<{ due: number; action: () => void }>();
  let now = start;
  let queued = 0;

  async function drain(): Promise<void> {
    do await nextTurn();
    while (queued > 0);
  }

  return {
    now: () => now,
    get pending() {
      return timers.size;
    },
    after(ms, action) {
      const timer = { due: now + Math.max(ms, 0), action };
      timers.add(timer);
      return { [Symbol.dispose]: () => void timers.delete(timer) };
    },
    soon(action) {
      queued++;
      systemClock.soon(() => {
        queued--;
        action();
      });
    },
    async advance(ms) {
      const end = now + ms;
      await drain();
      while (timers.size > 0) {
        const next = timers.values().reduce((first, timer) => (timer.due < first.due ? timer : first));
        if (next.due > end) break;
        timers.delete(next);
        now = Math.max(now, next.due);
        next.action();
        await drain();
      }
      now = Math.max(now, end);
    },
  };
}
