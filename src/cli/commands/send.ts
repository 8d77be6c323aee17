import { messageOf } from "../../core/errors.ts";
import { ROOT } from "../../core/paths.ts";
import { connect, Refusal, type State } from "../../index.ts";
import { findAgent } from "../../tree/registry.ts";
import { print } from "../output.ts";

/** With one argument after the session, that is the message, and it goes to the root. */
export async function send(name: string, first: string, rest: string[]): Promise<void> {
  using session = await connect(name);
  const path = rest.length > 0 ? recipientOf(session.state, first) : ROOT;
  await session.command("followUp", { path, text: rest.length > 0 ? rest.join(" ") : first });
  print(`Sent to ${path}.`);
}

function recipientOf(state: State, target: string): string {
  try {
    return findAgent(state, target).path;
  } catch (error) {
    throw new Refusal(`${messageOf(error)} For the root, put the whole message in quotes.`);
  }
}
