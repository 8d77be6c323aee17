/** Brings a ledger up to date with the sessions on disk, opening only those that have changed. */
import { setImmediate as nextTick } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import type { SessionFolder } from "../../journal/folder.ts";
import { recall } from "./recall.ts";
import { secretFilter } from "./secrets.ts";
import type { Ledger } from "./store.ts";

const SESSIONS_A_TICK = 20;

export interface ScanOptions {
  project: string;
  signal?: AbortSignal;
  progress?(activity: string): void;
  /** Gets a line for each session that was skipped. */
  skipped: string[];
}

/** Returns the ids of the project's sessions that were read. */
export async function scanSessions(folders: SessionFolder[], ledger: Ledger, options: ScanOptions): Promise<string[]> {
  const { project, signal, progress, skipped } = options;
  const known = ledger.sessions;
  const changed = folders.filter((folder) => {
    const entry = known[folder.id];
    return !entry || (entry.facts && entry.stamp !== folder.stamp().id);
  });
  const read: string[] = [];
  for (const [index, folder] of changed.entries()) {
    if (index % SESSIONS_A_TICK === 0) {
      progress?.(`reading session ${index + 1} of ${changed.length}`);
      await nextTick(undefined, { signal });
    }
    try {
      const { id: stamp } = folder.stamp();
      using journal = folder.read();
      const opened = journal.event<"opened">(1);
      const isOurs = (opened.project?.root ?? opened.cwd) === project;
      known[folder.id] = isOurs ? { stamp, facts: recall(journal.events()) } : { stamp };
      if (isOurs) read.push(folder.id);
    } catch (error) {
      skipped.push(`Session ${folder.id} was skipped: ${folder.exists() ? messageOf(error) : "it was deleted."}`);
    }
  }

  const fresh = read.flatMap((id) => known[id] ?? []);
  const isClean = await secretFilter(fresh.flatMap(({ facts = [] }) => facts));
  for (const entry of fresh) entry.facts = entry.facts?.filter(isClean);
  return read;
}

/** Reports each deleted session once. Its facts are kept. */
export function noteDeletions(folders: SessionFolder[], { sessions }: Ledger, skipped: string[]): void {
  const present = new Set(folders.map(({ id }) => id));
  for (const [id, entry] of Object.entries(sessions)) {
    if (present.has(id) || entry.stamp === "") continue;
    entry.stamp = "";
    if (entry.facts) skipped.push(`Session ${id} was skipped: it was deleted. What it taught is kept.`);
    else delete sessions[id];
  }
}
