/** Stopping a session that no process has open. Its remote agents are still at work. */
import { existsSync } from "node:fs";
import type { Places } from "../config/places.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { openWithKernel } from "./open.ts";
import type { StoredSession } from "./stored.ts";

/** Stops an agent and all below it or, with no path, everything. No work resumes, so it needs no model or key. */
export async function stopSuspended({ id, state }: StoredSession, path?: string, places?: Places): Promise<void> {
  const cwd = state.opened?.cwd;
  if (cwd && !existsSync(cwd)) throw new Refusal(`The workspace ${cwd} is gone. Make that folder again, even empty.`);
  const { extensions, session } = await openWithKernel({ ...places, cwd, resume: id });
  try {
    // A stop can't be repeated, so one that missed the server would leave its workflows open for good.
    if ([...state.busy].some(({ pending }) => pending?.remote)) await extensions.remote.checkServer().catch(refuse);
    await (path === undefined ? session : session.agent(path)).stop();
  } finally {
    await session.close({ suspend: true });
  }
}

function refuse(error: unknown): never {
  const way = "If it is gone for good, start an empty one and name it in COVEY_TEMPORAL.";
  throw new Refusal(`${messageOf(error)} Nothing was stopped. ${way}`);
}
