import { connect } from "../../session/control/steerable.ts";
import { stopSuspended } from "../../session/control/suspended.ts";
import { readSession } from "../../session/stored.ts";
import { findAgent } from "../../tree/registry.ts";
import { print } from "../output.ts";

export async function stop(name: string, target?: string): Promise<void> {
  using stored = readSession(name);
  const path = target === undefined ? undefined : findAgent(stored.state, target).path;
  if (stored.suspended && !stored.live) await stopSuspended(stored, path);
  else {
    using session = await connect(stored.id);
    await session.stop(path);
  }
  print(`Stopped ${path ?? `session ${stored.id}`}.`);
}
