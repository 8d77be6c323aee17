import { ROOT } from "../../core/paths.ts";
import { connect } from "../../session/control/steerable.ts";
import { findAgent } from "../../tree/registry.ts";
import { print } from "../output.ts";

/** With one argument after the session, that is the message, and it goes to the root. */
export async function send(name: string, first: string, second?: string): Promise<void> {
  using session = await connect(name);
  const { path } = findAgent(session.state, second === undefined ? ROOT : first);
  await session.followUp(path, second ?? first);
  print(`Sent to ${path}.`);
}
