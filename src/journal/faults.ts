/** Tells a fault of the file system from a damaged journal, and finds its cause. */
import { accessSync, closeSync, constants, existsSync, openSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../core/errors.ts";

/** SQLite's primary result codes PERM, BUSY, NOMEM, READONLY, IOERR, FULL and CANTOPEN. */
const STORAGE_CODES = [3, 5, 7, 8, 10, 13, 14];

export function isStorageFault(error: unknown): boolean {
  const { errcode = 0, syscall } = error as { errcode?: number; syscall?: string };
  return syscall !== undefined || STORAGE_CODES.includes(errcode & 0xff);
}

/** SQLite says only "unable to open database file" or "disk I/O error", so the file system is asked for the reason. */
export function causeOf(error: unknown, file: string): string {
  if (!isStorageFault(error) || "syscall" in (error as object)) return messageOf(error);
  const folder = dirname(file);
  try {
    // This fails if the process has too many files open. Opening the journal instead would drop its locks.
    closeSync(openSync(folder, "r"));
    for (const path of [file, folder].filter(existsSync)) accessSync(path, constants.R_OK | constants.W_OK);
    return statfsSync(folder).bavail === 0 ? "the disk is full" : messageOf(error);
  } catch (cause) {
    return messageOf(cause);
  }
}
