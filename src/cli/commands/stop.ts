import { connect, readSession } from "../../index.ts";
import { stopSuspended } from "../../session/stop-suspended.ts";
import { findAgent } from "../../tree/registry.ts";
import { print } from "../output.ts";

export async function stop(name: string, target?: string): Promise<void> {
  using stored = readSession(name);
  const path = target === undefined ? undefined : findAgent(stored.state, target).path;
  if (stored.suspended && !stored.live) await stopSuspended(stored, path);
  else {
    using session = await connect(stored.id);
    await session.command("stop", { path });
  }
  print(`Stopped ${path ?? `session ${stored.id}`}.`);
}
