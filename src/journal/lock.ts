/** One writer a session. The lock is the operating system's, taken through SQLite, so it ends with its process. */
import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";

const SQLITE_BUSY = 5;

/** Absent if another writer has it. */
export function takeLock(file: string): Disposable | undefined {
  // Closing any descriptor of a file drops this process's locks on it, so an existing one is left alone.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  // The wait outlasts a reader's probe.
  return holding(new DatabaseSync(file, { timeout: 100 }), "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
}

/** Waits until no other process has it. */
export async function waitForLock(file: string, signal?: AbortSignal): Promise<Disposable> {
  mkdirSync(dirname(file), { recursive: true });
  for (;;) {
    signal?.throwIfAborted();
    const lock = holding(new DatabaseSync(file), "BEGIN EXCLUSIVE");
    if (lock) return lock;
    await setTimeout(50);
  }
}

/** A new folder in `parent` that lasts as long as this process. Those of processes that were killed are removed. */
export async function claimFolder(parent: string): Promise<{ path: string } & Disposable> {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  using _alone = await waitForLock(`${parent}.lock`);
  const remove = (folder: string) => rm(folder, { recursive: true, force: true }).catch(() => {});
  await Promise.all(
    readdirSync(parent).map((name) => isLocked(join(parent, name, "lock")) || remove(join(parent, name))),
  );
  const path = mkdtempSync(join(parent, "p"));
  const held = takeLock(join(path, "lock"));
  return {
    path,
    [Symbol.dispose]() {
      using _held = held;
      rmSync(path, { recursive: true, force: true });
    },
  };
}

export function isLocked(file: string): boolean {
  if (!existsSync(file)) return false;
  using probe = holding(new DatabaseSync(file, { readOnly: true }), "SELECT 1 FROM sqlite_schema");
  return !probe;
}

function holding(db: DatabaseSync, sql: string): Disposable | undefined {
  try {
    db.exec(sql);
    return db;
  } catch (error) {
    db.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
}
