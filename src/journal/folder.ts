/** A session on disk: its journal, its lock and its saved outputs, private to the user. */
import { hash } from "node:crypto";
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { type Clock, systemClock } from "../core/clock.ts";
import type { Spill } from "../core/envelope.ts";
import { Refusal } from "../core/errors.ts";
import { causeOf, isStorageFault } from "./faults.ts";
import { createDatabase, openForReading, openForWriting } from "./format.ts";
import { Journal } from "./journal.ts";
import { isLocked, takeLock } from "./lock.ts";
import { JournalReader } from "./reader.ts";

function sessionsFolder(home: string): string {
  return join(home, "sessions");
}

/** The most recently active first. */
export function sessionFoldersIn(home: string): SessionFolder[] {
  const ids = existsSync(sessionsFolder(home))
    ? readdirSync(sessionsFolder(home)).filter((name) => /^\w+$/.test(name))
    : [];
  return ids
    .map((id) => new SessionFolder(home, id))
    .filter((folder) => folder.exists())
    .map((folder) => ({ folder, time: folder.stamp().time }))
    .sort((a, b) => b.time - a.time)
    .map(({ folder }) => folder);
}

export class SessionFolder {
  readonly id: string;
  readonly path: string;
  readonly journalFile: string;
  readonly outputs: string;
  readonly #lockFile: string;
  #writer?: Journal;

  constructor(home: string, id: string) {
    if (!/^\w[\w-]{0,99}$/.test(id)) throw new Refusal(`${JSON.stringify(id)} is not a session id.`);
    this.id = id;
    this.path = join(sessionsFolder(home), id);
    this.journalFile = join(this.path, "journal.db");
    this.outputs = join(this.path, "outputs");
    this.#lockFile = join(this.path, "lock");
  }

  exists(): boolean {
    return existsSync(this.journalFile);
  }

  /** A process is writing it now. */
  isLive(): boolean {
    return isLocked(this.#lockFile);
  }

  /** When the journal was last written, and an id that changes with every write. */
  stamp(): { time: number; id: string } {
    const all = [this.journalFile, `${this.journalFile}-wal`].map((file) => statSync(file, { throwIfNoEntry: false }));
    // A reader leaves an empty log behind, which is no change.
    const written = all.flatMap((stats) => (stats?.size ? [stats] : []));
    return {
      time: Math.max(0, ...written.map(({ mtimeMs }) => mtimeMs)),
      id: written.map(({ size, mtimeMs }) => `${size}@${mtimeMs}`).join(),
    };
  }

  read(): JournalReader {
    return new JournalReader(openForReading(this.journalFile), this.journalFile);
  }

  lock(): Disposable {
    const lock = this.#withStorageErrors(() => {
      // SQLite opens a file that it can't write for reading, and its lock then keeps nobody out.
      accessSync(this.path, constants.W_OK);
      return takeLock(this.#lockFile);
    });
    if (lock) return lock;
    throw new Refusal(
      `Session ${this.id} is open in another process. Close it there, or use covey attach or covey stop.`,
    );
  }

  /** Creates the session if it is new. */
  write(clock: Clock = systemClock): Journal {
    this.#withStorageErrors(() => {
      // A recursive mkdir reports ENOENT on a read-only disk.
      let nearest = this.outputs;
      while (!existsSync(nearest)) nearest = dirname(nearest);
      accessSync(nearest, constants.W_OK);
      mkdirSync(this.outputs, { recursive: true, mode: 0o700 });
    });
    const lock = this.lock();
    try {
      const open = this.exists() ? openForWriting : createDatabase;
      this.#writer = this.#withStorageErrors(() => new Journal(open(this.journalFile), this.journalFile, lock, clock));
      return this.#writer;
    } catch (error) {
      lock[Symbol.dispose]();
      throw error;
    }
  }

  outputFile(name: string): string {
    return join(this.outputs, `${name}.txt`);
  }

  /**
   * Saves a text that is too long for a model. Its hash is in the name, since an event's number can be reused after a
   * crash.
   */
  readonly spill: Spill = (name, text) => {
    const file = this.outputFile(`${name}-${hash("sha1", text).slice(0, 8)}`);
    if (!existsSync(file)) {
      writeFileSync(`${file}.part`, this.#writer?.redact(text) ?? text, { mode: 0o600 });
      renameSync(`${file}.part`, file);
    }
    return file;
  };

  #withStorageErrors<T>(write: () => T): T {
    try {
      return write();
    } catch (cause) {
      if (!isStorageFault(cause)) throw cause;
      const reason = causeOf(cause, this.journalFile);
      throw new Refusal(`The data folder can't be used: ${reason}. Mend that, or set COVEY_HOME to another.`, {
        cause,
      });
    }
  }
}
