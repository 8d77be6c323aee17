/** Plain `covey`: the terminal UI on a session of this process. */

import { homeOf } from "../../config/places.ts";
import { ROOT } from "../../core/paths.ts";
import { isQuiet } from "../../core/state.ts";
import { BETWEEN_SCANS } from "../../extensions/memory/gates.ts";
import { codingTools, createClient, listen, openSession, Refusal, removeSession, type Session } from "../../index.ts";
import { openPanes } from "../../tui/panes.ts";
import { checkTerminal } from "../../tui/screen.ts";
import { type Next, Ui } from "../../tui/ui.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { summaryOf, warningsOf } from "../outcome.ts";
import { tell } from "../output.ts";
import { checkOwnRoot } from "../own-root.ts";

type Flags = RunFlags & { resume?: string; panes?: boolean };

export async function chat(flags: Flags): Promise<void> {
  checkTerminal();
  if (flags.panes && !process.env.TMUX_PANE) throw new Refusal("--panes works only inside tmux.");
  // A closing terminal can send this twice, and the second must not cut the suspension short.
  process.on("SIGHUP", () => {});
  for (let next: Next | undefined = { resume: flags.resume }; next; ) {
    // With no answer from `approve`, a request waits for the user.
    const options = { ...sessionOptions(flags), ...next, tools: codingTools(), approve: () => undefined };
    if (options.resume !== undefined) checkOwnRoot(options.resume, options);
    const session = await openSession(options);
    await using _channel = listen(session);
    try {
      next = await converse(session, flags);
    } finally {
      await leave(session);
    }
  }
}

async function converse(session: Session, { panes }: Flags): Promise<Next | undefined> {
  const client = createClient(session);
  using ui = new Ui(client, { local: { permissions: session.settings.permissions, warnings: warningsOf(session) } });
  using _panes = panes ? openPanes(client, homeOf({}), (text) => ui.tell(text, "red")) : undefined;
  const dream = () => session.settings.dream && isQuiet(session.state) && session.dream().catch(() => {});
  using _dreams = setInterval(dream, BETWEEN_SCANS);
  return await ui.left;
}

async function leave(session: Session): Promise<void> {
  const { id, state, usage } = session;
  await session.close({ suspend: true });
  // An empty session is removed, so that `last` still names the previous one.
  if (!state.hasStartedWork && !state.agents.get(ROOT)?.lastMail) {
    await removeSession(id);
    return;
  }
  tell(summaryOf(session, usage), "dim");
  tell(`${isQuiet(state) ? "" : "Unfinished work is saved. "}To go on: covey --resume ${id}`, "bold");
}
