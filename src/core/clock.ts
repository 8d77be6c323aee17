/** All time comes through here, so that a test can run a whole tree on a clock of its own. */
export interface Clock {
  now(): number;
  /** Disposing the result cancels the call. */
  after(ms: number, action: () => void): Disposable;
  /** Runs once the present tick and all its promise callbacks are done. */
  soon(action: () => void): void;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after: (ms, action) => setTimeout(action, Math.min(ms, LONGEST_TIMER)),
  soon: (action) => void setImmediate(action),
};
