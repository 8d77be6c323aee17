/** Stored sessions as lists show them. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../config/places.ts";
import { messageOf } from "../core/errors.ts";
import { totalOf } from "../core/state.ts";
import { isStart, type SessionRow, sessionStatusOf, titleOf } from "../display/session.ts";
import type { SessionFolder } from "../journal/folder.ts";
import { findSession, readFolder, type StoredSession, sessionFolders } from "../session/stored.ts";

/** The most recently active first. Each row is read when it is asked for. */
export function listSessions(places?: Places): { total: number; rows: IteratorObject<SessionRow> } {
  const folders = sessionFolders(places);
  return { total: folders.length, rows: folders.values().map(cachedRow) };
}

/** By its id, the start of that, or `last`. */
export function describeSession(name: string): SessionRow {
  return cachedRow(findSession(name));
}

/** Never throws: a session that can't be read has an `error`. A row is kept on disk until its journal changes. */
function cachedRow(folder: SessionFolder): SessionRow {
  try {
    const file = join(folder.path, "row.json");
    const stamp = folder.stamp().id;
    const kept = ifPossible(() => JSON.parse(readFileSync(file, "utf8")));
    // A process can end with no write.
    if (kept?.stamp === stamp && kept.row.id === folder.id && kept.row.live === folder.isLive()) return kept.row;
    using session = readFolder(folder);
    const row = rowOf(session);
    ifPossible(() => writeFileSync(file, JSON.stringify({ stamp, row }), { mode: 0o600 }));
    return row;
  } catch (error) {
    return { id: folder.id, status: "unreadable", error: messageOf(error) };
  }
}

/** A kept row only saves time, so a missing one or a full disk is no fault. */
function ifPossible<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function rowOf({ id, live, state, journal }: StoredSession): SessionRow {
  const first = journal.headers().find(isStart);
  return {
    id,
    ...sessionStatusOf(state),
    live,
    updated: state.seq ? new Date(journal.event(state.seq).time).toISOString() : undefined,
    agents: state.agents.size,
    usage: totalOf(state),
    cwd: state.opened?.cwd,
    prompt: first && titleOf(journal.event<typeof first.type>(first.seq)),
  };
}
