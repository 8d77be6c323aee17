/** The journal on disk: one table of events, and the checks that a file must pass before it is touched. */
import { closeSync, openSync, renameSync, statSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { JournalError } from "../core/errors.ts";
import { causeOf, isStorageFault } from "./faults.ts";

export const FORMAT_VERSION = 1;

/** "Covy" */
const APPLICATION_ID = 0x436f7679;

/**
 * Only agents' events are indexed. Nothing looks up a task's or the host's, and the index costs a third of a small
 * commit.
 */
export const IS_AGENT_EVENT = "agent GLOB '/*'";

/** Builds the file under another name and then renames it, so that a crash leaves no half-made journal. */
export function createDatabase(file: string): DatabaseSync {
  // SQLite gives its side files the mode of this one.
  closeSync(openSync(`${file}.part`, "w", 0o600));
  const db = new DatabaseSync(`${file}.part`);
  // A row that doesn't fit leaves the rest of a page unused, so small pages bound the waste for results of any size.
  db.exec(`
    PRAGMA page_size = 512;
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = OFF;
    BEGIN;
    PRAGMA application_id = ${APPLICATION_ID};
    PRAGMA user_version = ${FORMAT_VERSION};
    CREATE TABLE events (seq INTEGER PRIMARY KEY, agent TEXT NOT NULL, head TEXT NOT NULL, body TEXT) STRICT;
    CREATE INDEX events_by_agent ON events (agent) WHERE ${IS_AGENT_EVENT};
    COMMIT;
    PRAGMA journal_mode = WAL;
  `);
  db.close();
  renameSync(`${file}.part`, file);
  return new DatabaseSync(file, { timeout: 2000 });
}

export function openForReading(file: string): DatabaseSync {
  return withReadErrors(file, () => {
    try {
      return connect(file, file);
    } catch (error) {
      // Even a reader makes side files, which a read-only or full disk refuses. With no log, it can do without them.
      if (!isStorageFault(error) || statSync(`${file}-wal`, { throwIfNoEntry: false })?.size) throw error;
      return connect(new URL("?immutable=1", pathToFileURL(file)), file);
    }
  });
}

function connect(location: string | URL, file: string): DatabaseSync {
  const db = new DatabaseSync(location, { readOnly: true, timeout: 2000 });
  try {
    checkFormat(db, file);
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Checks the whole file for damage first, through a read-only connection. */
export function openForWriting(file: string): DatabaseSync {
  using probe = openForReading(file);
  withReadErrors(file, () => {
    const { verdict, unreadable, missing } = {
      ...probe.prepare("SELECT quick_check AS verdict FROM pragma_quick_check").get(),
      ...probe
        .prepare(
          `SELECT total(NOT json_valid(head) OR NOT json_valid(coalesce(body, '0'))) AS unreadable,
             coalesce(max(seq), 0) - count(*) AS missing FROM events`,
        )
        .get(),
    };
    if (verdict !== "ok") throw new Error(String(verdict).split("\n").at(-1));
    if (unreadable || missing) throw new Error(`${unreadable} events are unreadable and ${missing} are missing`);
  });
  return new DatabaseSync(file, { timeout: 2000 });
}

function checkFormat(db: DatabaseSync, file: string): void {
  const header = db.prepare("SELECT * FROM pragma_application_id, pragma_user_version").get();
  if (header?.application_id !== APPLICATION_ID) throw new Error("it is not a Covey journal");
  if (Number(header.user_version) > FORMAT_VERSION) {
    throw new JournalError(
      `${file} has format ${header.user_version}, and this Covey reads up to ${FORMAT_VERSION}. Upgrade Covey to open it.`,
    );
  }
}

/** Rethrows any error as a `JournalError`, which calls the journal damaged unless the file system is at fault. */
export function withReadErrors<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof JournalError) throw error;
    const problem = isStorageFault(error) ? "can't be read" : "is damaged, and was left as it is";
    throw new JournalError(`${file} ${problem}: ${causeOf(error, file)}`, { cause: error });
  }
}
