/** One project's memory on disk. Its folder is a link to the latest version, so a dream replaces all of it or none. */
import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { takeLock } from "../journal/lock.ts";
import type { Fact } from "./facts.ts";

/** What Dream needs to know next time. People edit the Markdown, not this. */
export interface Ledger {
  /** By id. Sessions of other projects have no facts, and are listed only so that they aren't opened again. */
  sessions: Record<string, { stamp: string; facts?: Fact[] }>;
  /** For each line that Dream wrote, its fact's topic and key. A line that has gone was deleted or edited. */
  written: Record<string, string>;
  /** The facts that someone took out. */
  erased: string[];
}

const LEDGER = ".ledger.json";
const DREAMT = ".dreamt";

export class Shelf {
  readonly path: string;
  /** The start of the names of its versions, its lock and its last look. */
  readonly #stem: string;

  constructor(home: string, project: string) {
    const name = `${basename(project)
      .replace(/[^\w-]/g, "_")
      .slice(0, 60)}-${hash("sha256", project).slice(0, 12)}`;
    this.path = join(home, "memory", name);
    this.#stem = join(home, "memory", `.${name}`);
  }

  get lastDream(): number | undefined {
    return timeIn(join(this.path, DREAMT));
  }

  get lastLook(): number | undefined {
    return timeIn(`${this.#stem}.look`);
  }

  noteLook(time: number): void {
    fs.writeFileSync(`${this.#stem}.look`, String(time), { mode: 0o600 });
  }

  lock(): Disposable | undefined {
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    return takeLock(`${this.#stem}.lock`);
  }

  ledger(): Ledger {
    const file = join(this.path, LEDGER);
    return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : { sessions: {}, written: {}, erased: [] };
  }

  /** The Markdown files by name, people's own among them. */
  pages(): Map<string, string> {
    const entries = fs.existsSync(this.path) ? fs.readdirSync(this.path, { withFileTypes: true }) : [];
    const names = entries.filter((entry) => entry.isFile() && /\.md$/i.test(entry.name)).map(({ name }) => name);
    return new Map(
      names.sort().map((name) => [name, new TextDecoder().decode(fs.readFileSync(join(this.path, name)))]),
    );
  }

  /** Call it with the lock held. */
  replace(pages: Map<string, string>, ledger: Ledger, time: number): void {
    const version = fs.mkdtempSync(`${this.#stem}.version-`);
    if (fs.existsSync(this.path)) fs.cpSync(this.path, version, { recursive: true, dereference: true });
    const files = [...pages, [LEDGER, JSON.stringify(ledger)], [DREAMT, String(time)]] as const;
    for (const [name, text] of files) fs.writeFileSync(join(version, name), text, { mode: 0o600, flush: true });
    fs.symlinkSync(basename(version), `${version}.link`);
    // A backup that was restored has a real folder here.
    if (fs.lstatSync(this.path, { throwIfNoEntry: false })?.isDirectory()) fs.renameSync(this.path, `${version}.old`);
    fs.renameSync(`${version}.link`, this.path);
    for (const name of fs.readdirSync(dirname(version))) {
      const other = join(dirname(version), name);
      if (other !== version && other.startsWith(`${this.#stem}.version-`)) fs.rmSync(other, { recursive: true });
    }
  }
}

function timeIn(file: string): number | undefined {
  return fs.existsSync(file) ? Number(fs.readFileSync(file, "utf8")) : undefined;
}
