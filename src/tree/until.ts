import { onAbort } from "../core/abort.ts";
import type { Tree } from "./tree.ts";

/** Emitted when the tree falls quiet or is suspended. */
export const TREE = "tree";

/** Emitted to move all foreground work to the background. */
export const BACKGROUND = "background";

export interface WaitLimits {
  signal: AbortSignal;
  timeoutMs?: number;
  /** Give up after `--background-after`, or when the user asks. */
  foreground?: boolean;
}

/**
 * All waiting in the tree. `attempt` runs now and after each change to one of `keys`, until it returns something,
 * and may act on what it finds without a race. Resolves with undefined if the timeout passes first.
 */
export async function until<T>(
  tree: Tree,
  keys: string[],
  attempt: () => T | undefined,
  { signal, timeoutMs, foreground }: WaitLimits,
): Promise<T | undefined> {
  let wake = () => {};
  let givenUp = false;
  const look = () => wake();
  const giveUp = () => {
    givenUp = true;
    wake();
  };
  const limit = foreground ? tree.limits.backgroundAfter * 1000 : timeoutMs;
  using _timer = limit === undefined ? undefined : tree.deps.clock.after(limit, giveUp);
  using _abort = onAbort(signal, look);
  for (const key of keys) tree.changes.on(key, look);
  if (foreground) tree.changes.on(BACKGROUND, giveUp);
  try {
    for (;;) {
      signal.throwIfAborted();
      const found = attempt();
      if (found !== undefined || givenUp) return found;
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  } finally {
    for (const key of keys) tree.changes.off(key, look);
    if (foreground) tree.changes.off(BACKGROUND, giveUp);
  }
}
