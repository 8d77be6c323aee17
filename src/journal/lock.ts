/** One writer a session. The lock is the operating system's, taken through SQLite, so it ends with its process. */
import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";

const SQLITE_BUSY = 5;

/** Returns undefined if another writer holds the lock. */
export function takeLock(file: string): Disposable | undefined {
  // Closing any descriptor of a file drops this process's locks on it, so an existing one is left alone.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  // `isLocked` holds the file for a moment, and this timeout waits that out.
  return tryLocking(new DatabaseSync(file, { timeout: 100 }), "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
}

/** Waits until no other process has it. */
export async function waitForLock(file: string, signal?: AbortSignal): Promise<Disposable> {
  mkdirSync(dirname(file), { recursive: true });
  for (;;) {
    signal?.throwIfAborted();
    const lock = tryLocking(new DatabaseSync(file), "BEGIN EXCLUSIVE");
    if (lock) return lock;
    await setTimeout(50);
  }
}

/** Makes a folder in `parent` that is removed on disposal. It also starts removing the folders of killed processes. */
export async function claimFolder(
  parent: string,
  remove: (folder: string) => Promise<void>,
): Promise<{ path: string } & AsyncDisposable> {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  using _parentLock = await waitForLock(`${parent}.lock`);
  const abandoned = readdirSync(parent).filter((name) => !isLocked(join(parent, name, "lock")));
  const removals = abandoned.map((name) => remove(join(parent, name)));
  const path = mkdtempSync(join(parent, "p"));
  const held = takeLock(join(path, "lock"));
  return {
    path,
    async [Symbol.asyncDispose]() {
      held?.[Symbol.dispose]();
      await Promise.all([remove(path), ...removals]);
    },
  };
}

export function isLocked(file: string): boolean {
  if (!existsSync(file)) return false;
  using probe = tryLocking(new DatabaseSync(file, { readOnly: true }), "SELECT 1 FROM sqlite_schema");
  return !probe;
}

function tryLocking(db: DatabaseSync, sql: string): Disposable | undefined {
  try {
    db.exec(sql);
    return db;
  } catch (error) {
    db.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
}
