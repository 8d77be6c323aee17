/** The terminal UI on a session of another process. */

import { ROOT } from "../../core/paths.ts";
import { connect } from "../../index.ts";
import { findAgent } from "../../tree/registry.ts";
import { checkTerminal } from "../../tui/screen.ts";
import { type Next, Ui } from "../../tui/ui.ts";
import { tell } from "../output.ts";

export async function attach(name: string, target = ROOT): Promise<void> {
  checkTerminal();
  const next = await show(name, target);
  // With /new or /resume, this process runs the next session itself.
  if (next) await (await import("./chat.ts")).chat(next);
}

async function show(name: string, target: string): Promise<{ resume?: string; cwd?: string } | undefined> {
  using session = await connect(name);
  const { id, state } = session;
  const home = findAgent(state, target).path;
  await session.registerApprover();
  let end: Next | "closed" | undefined;
  {
    using ui = new Ui(session, { home });
    end = await Promise.race([ui.left, session.closed.then(() => "closed" as const)]);
  }
  if (end === "closed") return void tell(`Session ${id} has closed. \`covey show ${id}\` tells how it ended.`);
  tell(`Session ${id} goes on.`);
  return end && (end.resume ? end : { cwd: state.opened?.cwd });
}
