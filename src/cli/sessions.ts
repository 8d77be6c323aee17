/** Stored sessions as lists show them. */
import { isStart, type SessionRow, sessionStatusOf, titleOf, totalOf } from "../core/display/session.ts";
import { messageOf } from "../core/errors.ts";
import type { SessionFolder } from "../journal/folder.ts";
import { readFolder, type StoredSession } from "../session/stored.ts";

/** Never throws: a session that can't be read has an `error`. */
export function describeSession(folder: SessionFolder): SessionRow {
  try {
    using session = readFolder(folder);
    return rowOf(session);
  } catch (error) {
    return { id: folder.id, status: "unreadable", error: messageOf(error) };
  }
}

/** A `describeSession` for lists that are asked for again and again: it reads only the journals that have changed. */
export function describer(): (folder: SessionFolder) => SessionRow {
  const known = new Map<string, { stamp: string; row: SessionRow }>();
  return (folder) => {
    const stamp = folder.stamp().id;
    const last = known.get(folder.id);
    // A process can end with no write.
    const isSame = last?.stamp === stamp && !last.row.error && last.row.live === folder.isLive();
    const row = isSame ? last.row : describeSession(folder);
    known.set(folder.id, { stamp, row });
    return row;
  };
}

/** With `~` for the user's home. */
export function shortPath(path: string): string {
  const { HOME } = process.env;
  return HOME && `${path}/`.startsWith(`${HOME}/`) ? `~${path.slice(HOME.length)}` : path;
}

function rowOf({ id, live, state, journal }: StoredSession): SessionRow {
  const first = journal.heads().find(isStart);
  return {
    id,
    status: sessionStatusOf(state),
    live,
    updated: state.seq ? new Date(journal.event(state.seq).time).toISOString() : undefined,
    agents: state.agents.size,
    usage: totalOf(state),
    cwd: state.opened?.cwd,
    prompt: first && titleOf(journal.event<typeof first.type>(first.seq)),
  };
}
