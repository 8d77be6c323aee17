/** One project's memory on disk. Its folder is a link to the latest version, so a dream replaces all of it or none. */
import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import { takeLock } from "../../journal/lock.ts";
import type { Fact } from "./facts.ts";

/** What Dream needs to know next time. People edit the Markdown, not this. */
export interface Ledger {
  /** By id. Sessions of other projects have no facts, and are listed only so that they aren't opened again. */
  sessions: Record<string, { stamp: string; facts?: Fact[] }>;
  /** For each line that Dream wrote, its fact's topic and key. A line that has gone was deleted or edited. */
  written: Record<string, string>;
  /** The same, for the lines that someone took out. */
  erased: Record<string, string>;
}

const LEDGER = ".ledger.json";
const DREAMT = ".dreamt";

export class MemoryStore {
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

  get lastScan(): number | undefined {
    return timeIn(`${this.#stem}.look`);
  }

  recordScan(time: number): void {
    fs.writeFileSync(`${this.#stem}.look`, String(time), { mode: 0o600 });
  }

  lock(): Disposable | undefined {
    return orRefuse(`${this.#stem}.lock`, (file) => {
      fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      return takeLock(file);
    });
  }

  /** A damaged ledger is replaced by an empty one, which the scan refills, and `notes` gets a line about it. */
  ledger(notes: string[]): Ledger {
    const file = join(this.path, LEDGER);
    try {
      const { sum, json } = JSON.parse(fs.readFileSync(file, "utf8"));
      if (sum === hash("sha1", json)) return JSON.parse(json);
    } catch {}
    if (fs.existsSync(file)) notes.push(`${file} was damaged and is made again. Lines that you deleted may be back.`);
    return { sessions: {}, written: {}, erased: {} };
  }

  /** The Markdown files by name, people's own among them. One that can't be read is refused, or left out if `lenient`. */
  pages({ lenient = false } = {}): Map<string, string> {
    const read = <Value>(path: string, use: (path: string) => Value[]) => {
      try {
        return fs.existsSync(path) ? orRefuse(path, use) : [];
      } catch (error) {
        if (lenient) return [];
        throw error;
      }
    };
    const decoder = new TextDecoder("utf-8", { fatal: true });
    const names = read(this.path, (path) => fs.readdirSync(path)).filter((name) => /^[^.].*\.md$/i.test(name));
    const pageOf = (name: string) =>
      read(join(this.path, name), (file) =>
        fs.statSync(file).isFile() ? [[name, decoder.decode(fs.readFileSync(file))] as const] : [],
      );
    return new Map(names.sort().flatMap(pageOf));
  }

  /** Call it with the lock held. */
  replace(pages: Map<string, string>, ledger: Ledger, time: number): void {
    const version = fs.mkdtempSync(`${this.#stem}.version-`);
    // The filter skips broken links, such as an editor's lock files.
    const copying = { recursive: true, dereference: true, filter: (path: string) => fs.existsSync(path) };
    if (fs.existsSync(this.path)) fs.cpSync(this.path, version, copying);
    const json = JSON.stringify(ledger);
    const files = [
      ...pages,
      [LEDGER, JSON.stringify({ sum: hash("sha1", json), json })],
      [DREAMT, String(time)],
    ] as const;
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

function orRefuse<Value>(path: string, use: (path: string) => Value): Value {
  try {
    return use(path);
  } catch (cause) {
    throw new Refusal(`${path} can't be used, so the memory is as it was. ${messageOf(cause)}`, { cause });
  }
}

function timeIn(file: string): number | undefined {
  return fs.existsSync(file) && fs.statSync(file).isFile() ? Number(fs.readFileSync(file, "utf8")) : undefined;
}
