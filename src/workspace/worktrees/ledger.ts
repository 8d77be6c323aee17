/**
 * What Covey has put into a worktree's folder. Whatever differs from it is somebody's change, so finding the child's
 * work reads only the changed files, and a used folder can be put right for the next child at the cost of those.
 */
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { entryIn, replaceFile } from "../git/paths.ts";
import { changesIn, type Entries, stampOf } from "./listing.ts";

export interface Entry {
  /** Of the copy. */
  stamp: string;
  /** The stamp of its original. Empty if a set-up command or a check wrote it. */
  original: string;
  /** The worktree's commits hold it. */
  tracked: boolean;
  /** It names the worktree's path, so no other worktree can use it. */
  relocated?: boolean;
}

export class Ledger {
  readonly entries: Map<string, Entry>;
  /** Any change that the entries lack came after this time. */
  time: number;

  constructor(time = 0, entries: [string, Entry][] = []) {
    this.time = time;
    this.entries = new Map(entries);
  }

  static read(file: string): Ledger {
    const { time, entries } = JSON.parse(readFileSync(file, "utf8"));
    return new Ledger(time, entries);
  }

  write(file: string): void {
    replaceFile(file, JSON.stringify({ time: this.time, entries: [...this.entries] }));
  }

  isUntouchedExtra(top: string, path: string): boolean {
    const entry = this.entries.get(path);
    return entry?.tracked === false && entry.stamp === stampOf(entryIn(top, path));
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
  // Times lose a little on their way to `find`.
  return (first + time) / 2;
}
