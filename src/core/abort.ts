import type { Clock } from "./clock.ts";

/** Calls `action` when the signal aborts, or at once if it has. */
export function onAbort(signal: AbortSignal, action: () => void): Disposable {
  if (signal.aborted) action();
  else signal.addEventListener("abort", action, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", action) };
}

/** Rejects as soon as the signal aborts, even if `work` ignores it. */
export async function abortable<T>(work: PromiseLike<T>, signal: AbortSignal): Promise<T> {
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  using _listener = onAbort(signal, () => reject(signal.reason));
  work.then(resolve, reject);
  return await promise;
}

export async function sleep(ms: number, clock: Clock, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  using _timer = clock.after(ms, resolve);
  await abortable(promise, signal);
}
