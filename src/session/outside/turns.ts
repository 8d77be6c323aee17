/** The runner of a root whose loop is another program's. Its turn only stays open until the host ends it. */
import { onAbort } from "../../core/abort.ts";
import type { ReplyPart } from "../../core/model.ts";
import { ROOT } from "../../core/paths.ts";
import type { Ending } from "../../core/result.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import { noUsage } from "../../core/usage.ts";
import { resume } from "../../tree/cancel.ts";
import type { Tree } from "../../tree/tree.ts";
import { until } from "../../tree/until.ts";

export class OutsideTurns implements Runner {
  #open?: { turn: Turn; end(ending: Ending): void };
  #announce = () => {};

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  async run(turn: Turn): Promise<Ending> {
    const { promise, resolve, reject } = Promise.withResolvers<Ending>();
    using _abort = onAbort(turn.signal, () => reject(turn.signal.reason));
    // The host that made these calls is gone, so they fail and don't run again.
    for (const call of turn.pending.calls.keys()) turn.finishCall(call, { text: "Cut off.", failed: true });
    this.#open = { turn, end: resolve };
    this.#announce();
    return await promise;
  }

  /** The open turn, or else a new one. Like any new work, this continues what a suspension cut off. */
  async enter(tree: Tree): Promise<Turn> {
    const { root } = tree.registry;
    this.#announce = () => tree.changes.emit(ROOT);
    const attempt = () => {
      if (this.#open && !this.#open.turn.signal.aborted) return this.#open.turn;
      resume(tree);
      if (!root.pending || root.pending.ending) tree.record(ROOT, { type: "woken" });
      return undefined;
    };
    return (await until(tree, [ROOT], attempt, { signal: tree.signal })) as Turn;
  }

  end(answer: string): void {
    const open = this.#open;
    this.#open = undefined;
    if (!open || open.turn.signal.aborted) return;
    if (answer) recordHostReply(open.turn, { type: "text", text: answer });
    open.end({ stop_reason: "done" });
  }
}

/** Journals what the host's model said as any agent's reply, but at no charge: the host pays for its own requests. */
export function recordHostReply(turn: Turn, part: ReplyPart): void {
  if (!turn.agent.begun) turn.record({ type: "requested", estimate: 0 });
  const calls = part.type === "tool-call" ? [{ id: part.toolCallId, tool: part.toolName }] : [];
  turn.record({ type: "replied", usage: noUsage(), tokens: 0, calls, body: { content: [part] } });
}
