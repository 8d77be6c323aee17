/** One step of Covey's loop on a worker: a request and the calls of its reply, or else the calls that are still open. */
import type { History } from "../../agent/history.ts";
import type { Loop } from "../../agent/loop.ts";
import { messageOf } from "../../core/errors.ts";
import type { Ending } from "../../core/result.ts";
import { WaitingForSession, type WorkerTurn } from "./worker-turn.ts";

/** Returns how the turn ended, `wait` if the session must answer first, or `go` if the next step can follow. */
export async function takeStep(
  loop: Loop,
  turn: WorkerTurn,
  history: History,
  isHere: (tool: string) => boolean,
): Promise<Ending | "wait" | "go"> {
  try {
    // A worker that died may have left a request open.
    closeRequest(turn);
    if (history.calls.length === 0) {
      const ending = await loop.step(turn, history);
      if (ending) return ending;
      if (history.calls.length === 0 && history.hasAnswered && !turn.hasMail()) return { stop_reason: "done" };
    }
    // Calls run in their order, each on the side that has its tool.
    while (history.calls.length > 0) {
      const open = history.calls.filter(({ output }) => !output);
      const sides = open.map(({ tool }) => isHere(tool));
      const change = sides.indexOf(!sides[0]);
      const calls = (change < 0 ? open : open.slice(0, change)).map(({ id }) => id);
      if (!sides[0]) return askSessionToRun(turn, calls);
      await loop.call(turn, history, calls);
    }
    return "go";
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof WaitingForSession) return "wait";
    closeRequest(turn);
    return { stop_reason: "error", error: messageOf(error) };
  }
}

/** Asks the session to run these calls. An open need is kept, since the session may have run some of its calls. */
function askSessionToRun(turn: WorkerTurn, calls: string[]): "wait" {
  const open = turn.pending.remote?.needs.entries().find(([, { kind }]) => kind === "calls");
  turn.ask(open?.[0] ?? `calls ${calls[0]}`, { kind: "calls", calls });
  return "wait";
}

function closeRequest(turn: WorkerTurn): void {
  if (turn.pending.request !== undefined) turn.record({ type: "request_ended", ...turn.charge() });
}
