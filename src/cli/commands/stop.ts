import { connect } from "../../session/control/steerable.ts";
import { findAgent } from "../../tree/registry.ts";
import { print } from "../output.ts";

export async function stop(name: string, target?: string): Promise<void> {
  using session = await connect(name);
  const path = target === undefined ? undefined : findAgent(session.state, target).path;
  await session.stop(path);
  print(`Stopped ${path ?? `session ${session.id}`}.`);
}
