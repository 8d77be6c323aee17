/** The conditions that keep dreams rare. A gate is one of them that isn't met. */
import type { DreamDeps } from "./dream.ts";

const MINUTE = 60_000;
const BETWEEN_DREAMS = 24 * 60 * MINUTE;
export const BETWEEN_SCANS = 10 * MINUTE;
export const LEAST_SESSIONS = 5;

export interface Gate {
  gate: "off" | "time" | "look" | "sessions" | "lock";
  reason: string;
}

/** The first reason not to dream now, among those that can be checked without opening a session. */
export function reasonNotToDream(deps: Pick<DreamDeps, "isOn" | "store" | "clock">): Gate | undefined {
  const { isOn, store, clock } = deps;
  if (!isOn) return { gate: "off", reason: 'Dreaming is off. Switch it on with "dream": true in your config.' };
  // A time far in the future, from a clock that was wrong, must not prevent dreams until then.
  const since = (time = Number.NEGATIVE_INFINITY) => Math.abs(clock.now() - time);
  if (since(store.lastDream) < BETWEEN_DREAMS)
    return { gate: "time", reason: "The last dream is less than 24 hours old." };
  if (since(store.lastScan) < BETWEEN_SCANS)
    return { gate: "look", reason: "The sessions were looked at less than ten minutes ago." };
  return undefined;
}
