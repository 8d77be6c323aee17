/** Sessions on disk, read without becoming their writer. */

import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { homeOf, type Places } from "../config/places.ts";
import { JournalError, Refusal } from "../core/errors.ts";
import type { AgentSpec, Event, Suspension } from "../core/events.ts";
import { crashOf, isQuiet, State, totalOf } from "../core/state.ts";
import type { Usage } from "../core/usage.ts";
import { fold } from "../extensions/fold.ts";
import { discardWorktrees, type KeptWork } from "../extensions/worktrees/discard.ts";
import { SessionFolder, sessionFoldersIn } from "../journal/folder.ts";
import type { JournalReader } from "../journal/reader.ts";
import { realPath } from "../workspace/files/paths.ts";

/** A session as it was when it was read. */
export interface StoredSession extends Disposable {
  /** Its whole id. */
  id: string;
  /** A process has it open. */
  live: boolean;
  /** Why its run was cut off, if it was. */
  suspended?: Suspension;
  /** What all agents have used, in all runs. */
  usage: Usage;
  /** The journal after event `from`. */
  events(options?: { from?: number }): Iterable<Event>;
  /** @internal */
  state: State;
  /** @internal */
  journal: JournalReader;
  /** @internal */
  folder: SessionFolder;
}

/** The most recently active first. */
export function sessionFolders(places: Places = {}): SessionFolder[] {
  return sessionFoldersIn(homeOf(places));
}

/** By its id or the start of it. `last` is the latest in this workspace, or else anywhere. */
export function findSession(name: string, places: Places = {}): SessionFolder {
  if (typeof name !== "string") throw new Refusal('Name a session by its id, or as "last".');
  const exact = new SessionFolder(homeOf(places), name);
  if (exact.exists()) return exact;
  const all = sessionFolders(places);
  const cwd = realPath(resolve(places.cwd ?? "."));
  const found =
    name === "last"
      ? [all.find((folder) => cwdOf(folder) === cwd) ?? all[0]]
      : all.filter(({ id }) => id.startsWith(name));
  if (found.length > 1) throw new Refusal(`${found.length} sessions begin with "${name}". Give more of the id.`);
  if (found[0]) return found[0];
  throw new Refusal(
    all.length > 0 ? `There is no session "${name}". \`covey ls\` lists them.` : "There are no sessions yet.",
  );
}

/** Reads a session, a live one too, by its id, the start of that, or `last`. */
export function readSession(name: string, places?: Places): StoredSession {
  return readFolder(findSession(name, places));
}

/** Reads only the start of the journal. Gives undefined if that is damaged. */
export function rootSpecOf(folder: SessionFolder): AgentSpec | undefined {
  return unlessDamaged(folder, (journal) => journal.headers().find((header) => header.type === "spawned")?.spec);
}

export function readFolder(folder: SessionFolder): StoredSession {
  const live = folder.isLive();
  const journal = folder.read();
  try {
    const state = replay(journal);
    if (!live && !isQuiet(state) && !state.suspended) fold(state, crashOf(state));
    return {
      id: folder.id,
      live,
      suspended: state.suspended,
      usage: totalOf(state),
      events: ({ from } = {}) => journal.events({ from, until: state.seq }),
      state,
      journal,
      folder,
      [Symbol.dispose]: () => journal[Symbol.dispose](),
    };
  } catch (error) {
    journal[Symbol.dispose]();
    throw error;
  }
}

/** Removes a session and its worktrees. Returns the unmerged work that it kept, by agent. */
export async function removeSession(name: string, places: Places = {}): Promise<Map<string, KeptWork>> {
  const folder = findSession(name, places);
  using _lock = folder.lock();
  const state = unlessDamaged(folder, replay) ?? new State();
  if (state.busy.values().some(({ pending }) => pending?.detached)) {
    throw new Refusal(`Remote agents of this session may still be at work. First run \`covey stop ${folder.id}\`.`);
  }
  const kept = await discardWorktrees(state, homeOf(places), places.env ?? process.env);
  rmSync(folder.path, { recursive: true });
  return kept;
}

export function replay(journal: JournalReader): State {
  const state = new State();
  for (const header of journal.headers()) fold(state, header);
  return state;
}

function cwdOf(folder: SessionFolder): string | undefined {
  return unlessDamaged(folder, (journal) => journal.headers().find((header) => header.type === "opened")?.cwd);
}

function unlessDamaged<T>(folder: SessionFolder, read: (journal: JournalReader) => T): T | undefined {
  try {
    using journal = folder.read();
    return read(journal);
  } catch (error) {
    if (error instanceof JournalError) return undefined;
    throw error;
  }
}
