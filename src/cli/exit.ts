import { messageOf } from "../core/errors.ts";
import { JournalError, Refusal } from "../index.ts";
import { oneLine, tell } from "./output.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, limit: 3, interrupted: 130 } as const;

/** SQLite's primary result codes for an I/O error and a full disk. */
const DISK_FAULTS = [10, 13];

export function exitCodeOf(error: unknown): number {
  if (error instanceof Refusal) return EXIT.usage;
  if (!(error instanceof JournalError)) return EXIT.failed;
  const { errcode = 0 } = (error.cause ?? {}) as { errcode?: number };
  return DISK_FAULTS.includes(errcode & 0xff) ? EXIT.failed : EXIT.usage;
}

export function tellError(error: unknown): void {
  tell(`covey: ${oneLine(messageOf(error))}`, "red");
}
