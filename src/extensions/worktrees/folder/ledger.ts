/**
 * The ledger lists every file that Covey copied into a worktree's folder, with its stamp. Whatever differs from it has
 * been changed. So finding a child's work, or resetting a folder for the next child, touches only the changed files.
 */
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { entryIn, replaceFile } from "../../../workspace/git/paths.ts";
import type { BackedFiles } from "./backing.ts";
import { changesIn, type Entries, isFolderStamp, stampOf } from "./listing.ts";

export interface Entry {
  /** The stamp of the copy. Empty while only the backing has the file. */
  stamp: string;
  /** The stamp of its original. Empty if a set-up command or a check wrote it. */
  original: string;
  /** The file is in the worktree's commits. */
  tracked: boolean;
}

type Row = [path: string, stamp: string, original: string, tracked: 0 | 1];

export class Ledger {
  readonly entries: Map<string, Entry>;
  /** Any change that the entries don't show was made after this time. */
  time: number;
  /** Copies that name the worktree's path, so that no other worktree can use them. */
  readonly relocated = new Set<string>();
  /** For a thin folder, the files that come from its backing. An entry for the same path overrides one. */
  backed?: BackedFiles;

  constructor(time = 0, entries: [string, Entry][] = []) {
    this.time = time;
    this.entries = new Map(entries);
  }

  static read(file: string): Ledger {
    const { time, rows } = JSON.parse(readFileSync(file, "utf8")) as { time: number; rows: Row[] };
    return new Ledger(
      time,
      rows.map(([path, stamp, original, tracked]) => [path, { stamp, original, tracked: tracked === 1 }]),
    );
  }

  write(file: string): void {
    const rows = [...this.entries].map(
      ([path, { stamp, original, tracked }]): Row => [path, stamp, original, tracked ? 1 : 0],
    );
    replaceFile(file, JSON.stringify({ time: this.time, rows }));
  }

  get(path: string): Entry | undefined {
    const original = this.backed?.files.get(path);
    return this.entries.get(path) ?? (original === undefined ? undefined : { stamp: "", original, tracked: true });
  }

  /**
   * True for a file that may be overwritten: the child hasn't touched it, and it is a copy of an ignored file, or was
   * left by a set-up command or a check.
   */
  isReplaceable(top: string, path: string): boolean {
    const entry = this.entries.get(path);
    if (!entry || (entry.tracked && entry.original) || isFolderStamp(entry.stamp) || this.backed?.files.has(path))
      return false;
    return entry.stamp === stampOf(entryIn(top, path));
  }

  changesIn(top: string, skips: (path: string) => boolean, unsure: Iterable<string> = []): Promise<Entries> {
    const { time, entries } = this;
    return changesIn(top, { time, paths: entries.keys(), stampOf: (path) => entries.get(path)?.stamp, unsure, skips });
  }
}

/** A time on the clock of the file system that has `file`: later than all earlier writes, and before any later one. */
export async function markTime(file: string): Promise<number> {
  const now = () => {
    writeFileSync(file, "");
    return statSync(file).mtimeMs;
  };
  const first = now();
  let time = first;
  for (; time <= first; time = now()) await setTimeout(1);
  // The midpoint leaves room for the precision that a time loses on its way to `find`.
  return (first + time) / 2;
}
