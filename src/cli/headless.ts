/** A run with no UI: progress on stderr, and on stdout the answer or the events. */

import { messageOf } from "../core/errors.ts";
import { ROOT } from "../core/paths.ts";
import { unreadOf } from "../core/state.ts";
import { counted } from "../core/text.ts";
import { durationOf } from "../display/figures.ts";
import { listen, type RunResult, type Session } from "../index.ts";
import { EXIT, exitCodeOf, tellError } from "./exit.ts";
import type { RunFlags } from "./flags.ts";
import { type Outcome, outcomeOf, summaryOf, warningsOf } from "./outcome.ts";
import { print, printEach, tell, tellWarning } from "./output.ts";
import { showProgress } from "./progress/progress.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const SLOW_STOP_MS = 500;

/** Runs `start`, reports on it and closes the session. Sets the process's exit code, and returns it. */
export async function headless(
  session: Session,
  start: () => Promise<RunResult>,
  { json, quiet, resumable = true }: Pick<RunFlags, "json" | "quiet"> & { resumable?: boolean } = {},
): Promise<number> {
  await using _channel = listen(session);
  using signals = suspendOnSignal(session);
  const began = performance.now();
  warningsOf(session).forEach(tellWarning);
  const from = (session.state.opened?.seq ?? 1) - 1;
  const events = json ? printEach(session.events({ from, follow: true }), JSON.stringify) : undefined;
  // A failure to read them is reported below, once the run is over.
  events?.catch(() => {});

  let result: RunResult | undefined;
  let outcome: Outcome;
  try {
    {
      using _progress = quiet ? undefined : showProgress(session);
      result = await start();
    }
    outcome = outcomeOf(result, session.settings);
  } catch (error) {
    outcome = { code: signals.hasCome ? EXIT.interrupted : exitCodeOf(error), problem: messageOf(error) };
  }
  const { usage } = result ?? session.state.run;
  try {
    await session.close({ suspend: true });
    await events;
  } catch (error) {
    if (result) outcome = { code: EXIT.failed, problem: messageOf(error) };
  }

  const { status = "errored", stop_reason = "error", partial = false, text = "" } = result ?? {};
  const { code, problem: error, next } = outcome;
  if (json)
    print(JSON.stringify({ type: "result", session: session.id, status, text, usage, stop_reason, partial, error }));
  else if (text) print(text.replace(/\n$/, ""));
  if (result && !quiet) tell(`${summaryOf(session, usage)}, ${durationOf(performance.now() - began)}`, "dim");
  const unread = code === EXIT.done ? unreadOf(session.state, ROOT).filter(({ kind }) => kind === "result") : [];
  if (unread.length > 0)
    tellWarning(`The root never collected ${counted(unread.length, "result")}. See \`covey show ${session.id}\`.`);
  if (error) tellError(error);
  if (next && resumable) tell(`To go on: ${next}`, "bold");
  process.exitCode = code;
  return code;
}

function suspendOnSignal(session: Session) {
  let notice: NodeJS.Timeout | undefined;
  const listener = (signal: NodeJS.Signals) => {
    // A closing terminal can send its signal twice, and that is not a second Ctrl-C.
    if (watch.hasCome && signal !== "SIGHUP") process.exit(EXIT.interrupted);
    watch.hasCome = true;
    notice ??= setTimeout(() => tell("Waiting for commands to end. Ctrl-C again exits at once.", "dim"), SLOW_STOP_MS);
    // The same promise is awaited later, with its error.
    session.close({ suspend: true }).catch(() => {});
  };
  const watch = {
    hasCome: false,
    [Symbol.dispose]() {
      clearTimeout(notice);
      for (const signal of SIGNALS) process.off(signal, listener);
    },
  };
  for (const signal of SIGNALS) process.on(signal, listener);
  return watch;
}
