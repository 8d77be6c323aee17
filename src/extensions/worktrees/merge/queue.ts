/** Merges into one checkout run one at a time, across processes too, so that each is checked with those before it. */
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Mutex } from "../../../core/mutex.ts";
import { waitForLock } from "../../../journal/lock.ts";
import { readOrEmpty } from "../../../workspace/files/entries.ts";
import { digest } from "../../../workspace/git/paths.ts";
import { SYSTEM_ENV } from "../folder/listing.ts";

const POLL_MS = 1000;

/**
 * Held while a merge runs. A process that is stopped, as by Ctrl-Z, loses its turn, and finds out when `lastMerge`
 * changes.
 */
export interface MergeTurn extends Disposable {
  /** Names the last merge into the checkout, by any process. */
  lastMerge: string;
}

export class MergeQueue {
  readonly #folder: string;
  readonly #mutex = new Mutex();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Waits for the checkout's turn. `onHeld` is called with the id of any other process that holds it. */
  async enter(top: string, signal: AbortSignal, onHeld?: (pid: number) => void): Promise<MergeTurn> {
    const file = join(this.#folder, digest(top));
    const own = await this.#mutex.take(top, signal);
    const others = await lockUnlessStopped(file, signal, onHeld).catch((error) => {
      own[Symbol.dispose]();
      throw error;
    });
    return {
      get lastMerge() {
        return readOrEmpty(`${file}.last`);
      },
      set lastMerge(name) {
        writeFileSync(`${file}.last`, name);
      },
      [Symbol.dispose]() {
        using _own = own;
        using _others = others;
      },
    };
  }
}

async function lockUnlessStopped(file: string, signal: AbortSignal, onHeld?: (pid: number) => void) {
  for (let told = 0; ; ) {
    const lock = await waitForLock(file, AbortSignal.any([signal, AbortSignal.timeout(POLL_MS)])).catch((error) => {
      if (signal.aborted || error.name !== "TimeoutError") throw error;
    });
    if (lock) {
      writeFileSync(`${file}.holder`, String(process.pid));
      return lock;
    }
    const holder = Number(readOrEmpty(`${file}.holder`));
    if (holder && (await isStopped(holder))) return undefined;
    if (holder !== told) onHeld?.(holder);
    told = holder;
  }
}

async function isStopped(pid: number): Promise<boolean> {
  const asked = promisify(execFile)("ps", ["-o", "stat=", "-p", String(pid)], { env: SYSTEM_ENV });
  return await asked.then(
    ({ stdout }) => /^\s*t/i.test(stdout),
    () => false,
  );
}
