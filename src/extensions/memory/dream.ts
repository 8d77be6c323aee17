/** Merges a project's session memories into its Markdown files. It needs no model. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../../core/clock.ts";
import type { SessionFolder } from "../../journal/folder.ts";
import { type Gate, LEAST_SESSIONS, reasonNotToDream } from "./gates.ts";
import { merge } from "./merge.ts";
import { noteErasures, notesOf, writePages } from "./pages.ts";
import { noteDeletions, scanSessions } from "./scan.ts";
import type { MemoryStore } from "./store.ts";

export interface DreamOptions {
  /** Skips all gates but the lock. */
  force?: boolean;
  /** Writes nothing. */
  dryRun?: boolean;
  signal?: AbortSignal;
  progress?(activity: string): void;
}

export interface DreamDeps {
  store: MemoryStore;
  project: string;
  /** The folder that has the project's files. */
  checkout: string;
  isOn: boolean;
  clock: Clock;
  sessions(): SessionFolder[];
  /** The session that is dreaming, which doesn't count as another. */
  self?: string;
  /** Has a model read the notes, in a session of its own whose answer is then read like any other. */
  refine?(notes: string): Promise<SessionFolder>;
}

/** Why there was no dream, or what the dream changed in the project's notes. */
export type DreamResult =
  | ({ dreamt: false } & Gate)
  | {
      dreamt: true;
      folder: string;
      /** How many sessions were new or had changed. */
      sessions: number;
      skipped: string[];
      changes: { file: string; before: string; after: string }[];
    };

export async function dream(deps: DreamDeps, { force, dryRun, signal, progress }: DreamOptions): Promise<DreamResult> {
  const { store, project, clock, self, refine } = deps;
  const check = () => (force ? undefined : reasonNotToDream(deps));
  const early = check();
  if (early) return { dreamt: false, ...early };
  using lock = store.lock();
  if (!lock) return { dreamt: false, gate: "lock", reason: "Another process is dreaming about this project." };
  // Another process may have finished a dream just before.
  const late = check();
  if (late) return { dreamt: false, ...late };

  if (!dryRun) store.recordScan(clock.now());
  const reading = { project, signal, progress, skipped: [] };
  const ledger = store.ledger(reading.skipped);
  const folders = deps.sessions();
  const read = await scanSessions(folders, ledger, reading);
  const others = read.filter((id) => id !== self).length;
  if (!force && others < LEAST_SESSIONS) {
    return {
      dreamt: false,
      gate: "sessions",
      reason: `Only ${others} of ${LEAST_SESSIONS} sessions have happened since the last dream.`,
    };
  }
  noteDeletions(folders, ledger, reading.skipped);

  // It awaits nothing, so no edit can come between reading the pages and replacing them.
  const compose = () => {
    const [before, next] = [store.pages(), { ...ledger }];
    const isWanted = noteErasures(before, next);
    const all = Object.values(next.sessions).flatMap(({ facts = [] }) => facts);
    const facts = merge(
      all,
      (fact) => isWanted(fact) && (fact.topic !== "files" || existsSync(join(deps.checkout, fact.key))),
    );
    return { before, next, after: writePages(facts, before, next, project) };
  };
  if (refine) {
    progress?.("refining");
    await scanSessions([await refine(notesOf(compose().after))], ledger, reading);
  }
  signal?.throwIfAborted();
  const { before, next, after } = compose();
  if (!dryRun) store.replace(after, next, clock.now());
  const pages = [...after].map(([file, text]) => ({ file, before: before.get(file) ?? "", after: text }));
  const changes = pages.filter((page) => page.before !== page.after);
  return { dreamt: true, folder: store.path, sessions: read.length, skipped: reading.skipped, changes };
}
