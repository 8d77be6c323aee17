/** The terminal UI on a session of another process. */
import { ROOT } from "../../core/paths.ts";
import { connect } from "../../session/control/steerable.ts";
import { findAgent } from "../../tree/registry.ts";
import { checkTerminal } from "../../tui/screen.ts";
import { Ui } from "../../tui/ui.ts";
import { tell } from "../output.ts";

export async function attach(name: string, target = ROOT): Promise<void> {
  checkTerminal();
  using session = await connect(name);
  const home = findAgent(session.state, target).path;
  await session.attend();
  let hasEnded: boolean;
  {
    using ui = new Ui(session, { home });
    hasEnded = await Promise.race([ui.left.then(() => false), session.closed.then(() => true)]);
  }
  const { id } = session;
  tell(hasEnded ? `Session ${id} has closed. \`covey show ${id}\` tells how it ended.` : `Session ${id} goes on.`);
}
