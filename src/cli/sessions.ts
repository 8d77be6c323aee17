/** Stored sessions as lists show them. */
import { messageOf } from "../core/errors.ts";
import { ROOT } from "../core/paths.ts";
import { brief } from "../core/text.ts";
import type { Usage } from "../core/usage.ts";
import type { SessionFolder } from "../journal/folder.ts";
import { readFolder, type StoredSession } from "../session/stored.ts";
import { roughly, sessionStatusOf } from "./format.ts";

export interface Row {
  id: string;
  status: string;
  live?: boolean;
  updated?: string;
  agents?: number;
  usage?: Usage;
  cwd?: string;
  prompt?: string;
  error?: string;
}

/** Never throws: a session that can't be read has an `error`. */
export function describeSession(folder: SessionFolder): Row {
  try {
    using session = readFolder(folder);
    return rowOf(session);
  } catch (error) {
    return { id: folder.id, status: "unreadable", error: messageOf(error) };
  }
}

/** A `describeSession` for lists that are asked for again and again: it reads only the journals that have changed. */
export function describer(): (folder: SessionFolder) => Row {
  const known = new Map<string, { stamp: string; row: Row }>();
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

export function ageOf({ updated }: Row): string {
  return updated ? roughly(Date.now() - Date.parse(updated)) : "";
}

/** With `~` for the user's home. */
export function shortPath(path: string): string {
  const { HOME } = process.env;
  return HOME && `${path}/`.startsWith(`${HOME}/`) ? `~${path.slice(HOME.length)}` : path;
}

function rowOf({ id, live, state, journal }: StoredSession): Row {
  const start = journal.heads().find(({ type }) => type === "mail" || type === "task_started");
  const first = start && journal.event<"mail" | "task_started">(start.seq);
  return {
    id,
    status: sessionStatusOf(state),
    live,
    updated: state.seq ? new Date(journal.event(state.seq).time).toISOString() : undefined,
    agents: state.agents.size,
    usage: state.agents.get(ROOT)?.subtree.usage,
    cwd: state.opened?.cwd,
    prompt: first && brief(first.type === "mail" ? first.body : first.description, 200),
  };
}
