/** When a model is down, its agents wait together: one of them probes it, and the rest send nothing. */
import { hash } from "node:crypto";
import { sleep } from "../core/abort.ts";
import { Semaphore } from "../core/semaphore.ts";
import type { Step } from "./step.ts";

export const OUTAGE_MINUTES = 10;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 30_000;

/** `up`: the first probe was answered. `back`: a later one was. `down`: none was, in the time allowed. */
export type Verdict = "up" | "back" | "down";

interface Outage {
  /** If the agent that probes is stopped, the next one takes over. */
  prober: Semaphore;
  waiters: number;
  failedProbes: number;
  /** Summed, and not read from the clock, so that a laptop's sleep during a pause doesn't count. */
  waitedMs: number;
  verdict?: Verdict;
}

const outages = new WeakMap<Step["model"], Outage>();

export function isDown(model: Step["model"]): boolean {
  return Boolean(outages.get(model)?.failedProbes);
}

/** Sleeps for a time that doubles with each failure, and returns it. */
export async function backOff({ turn, clock }: Step, failures: number, retryAfterMs = 0): Promise<number> {
  // An id is random already, so jitter that is drawn from it repeats in a seeded run.
  const jitter = hash("sha256", `${turn.agent.spec.id} ${failures}`, "buffer").readUInt8() / 255;
  const longest = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
  const ms = Math.max(Math.round(longest * (1 - jitter / 2)), Math.min(retryAfterMs, LONGEST_PAUSE_MS));
  await sleep(ms, clock, turn.signal);
  return ms;
}

/** Waits until the model answers a probe, this agent's or another's, or the time is up. */
export async function waitForModel(step: Step, probe: () => Promise<boolean>): Promise<Verdict> {
  const { model, turn, clock } = step;
  const outage = outages.get(model) ?? { prober: new Semaphore(1), waiters: 0, failedProbes: 0, waitedMs: 0 };
  outages.set(model, outage);
  outage.waiters++;
  try {
    using _prober = await outage.prober.take(turn.signal);
    while (!outage.verdict) {
      const began = clock.now();
      if (await probe()) outage.verdict = outage.failedProbes > 0 ? "back" : "up";
      else if (outage.waitedMs >= OUTAGE_MINUTES * 60_000) outage.verdict = "down";
      else {
        outage.waitedMs += clock.now() - began;
        outage.waitedMs += await backOff(step, ++outage.failedProbes + 2);
      }
    }
    return outage.verdict;
  } finally {
    const isOver = --outage.waiters === 0 || outage.verdict;
    if (isOver && outages.get(model) === outage) outages.delete(model);
  }
}
