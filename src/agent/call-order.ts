import type { Effect } from "../core/tool.ts";

/** A `spawn` can take time to prepare. Later `journal` calls wait for it, since they may name its child. */
export type CallKind = Effect | "spawn";

/** Starts each call as soon as the earlier calls that it must follow have ended. `Effect` has the rules. */
export class CallOrder {
  readonly #running = {
    read: new Set<Promise<unknown>>(),
    journal: new Set<Promise<unknown>>(),
    spawn: new Set<Promise<unknown>>(),
  };
  #lastWrite?: Promise<unknown>;

  run<T>(effect: CallKind, start: () => Promise<T>): Promise<T> {
    const { read, journal, spawn } = this.#running;
    const isWrite = effect === "write" || effect === "merge";
    const before = this.#lastWrite ? [this.#lastWrite] : [];
    if (isWrite) before.push(...read);
    if (effect === "journal" || effect === "wait") before.push(...spawn);
    if (effect === "wait") before.push(...journal);
    const call = before.length > 0 ? Promise.all(before).then(start) : start();
    if (isWrite) this.#lastWrite = call;
    else if (effect !== "wait") {
      const forget = () => this.#running[effect].delete(call);
      this.#running[effect].add(call);
      call.then(forget, forget);
    }
    return call;
  }
}
