/** Folders that children have finished with. Resetting one for the next child costs far less than a new copy. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { sleep } from "../../../core/abort.ts";
import { systemClock } from "../../../core/clock.ts";
import { claimFolder } from "../../../journal/lock.ts";
import { erase, onDisk } from "../../../workspace/git/paths.ts";
import type { Folder } from "./folder.ts";
import { Ledger } from "./ledger.ts";
import { SYSTEM_ENV } from "./listing.ts";

/** How many spare folders are kept beyond those that waiting children will take. */
const MOST_IDLE = 2;
const DELETE_TIMEOUT_MS = 5000;

interface Spare {
  /** A spare folder can only be reused for the same kind. */
  kind: string;
  path: string;
  ledger: Ledger;
}

/** Spare folders belong to one process. Those of a killed process are deleted when another first needs a path. */
export class Spares implements AsyncDisposable {
  readonly #parent: string;
  readonly #spares: Spare[] = [];
  readonly #toDelete: string[] = [];
  #own?: Promise<{ path: string } & AsyncDisposable>;
  #deleting: Promise<unknown> = Promise.resolve();
  #count = 0;

  constructor(parent: string) {
    this.#parent = parent;
  }

  /** An unused path, which is deleted when this process ends. */
  async newPath(): Promise<string> {
    this.#own ??= claimFolder(this.#parent, (path) => deleteTrees([path]));
    return join((await this.#own).path, String(++this.#count));
  }

  /** Makes the folder, from a spare one if any fits, and returns what is known of its files. */
  async take(folder: Folder, kind: string): Promise<Ledger> {
    await this.remove(folder);
    fs.mkdirSync(folder.privateFolder, { recursive: true });
    const at = this.#spares.findIndex((spare) => spare.kind === kind);
    const [spare] = at < 0 ? [] : this.#spares.splice(at, 1);
    if (spare) fs.renameSync(spare.path, folder.path);
    else fs.mkdirSync(folder.path);
    return spare?.ledger ?? new Ledger();
  }

  /** Keeps the folder as a spare. `waiting` is the number of children that may want one. */
  async keep(folder: Folder, kind: string, waiting: number): Promise<void> {
    const { ledger, manifest } = folder;
    const path = await this.newPath();
    await this.#detach(folder);
    fs.renameSync(folder.path, path);
    this.#spares.push({ kind, path, ledger });
    for (const inner of manifest.gitFolders) if (!inner.includes("/")) erase(onDisk(path, inner));
    for (const extra of this.#spares.splice(0, this.#spares.length - waiting - MOST_IDLE)) this.#delete(extra.path);
  }

  async remove(folder: Folder): Promise<void> {
    await this.#detach(folder);
    if (fs.existsSync(folder.path)) await this.discard(folder.path);
  }

  /** Moves the path away at once, and deletes it in the background. */
  async discard(path: fs.PathLike): Promise<void> {
    const aside = await this.newPath();
    fs.renameSync(path, aside);
    this.#delete(aside);
  }

  /** Deleting a very large copy goes on after the process has ended. */
  async [Symbol.asyncDispose](): Promise<void> {
    const own = await this.#own?.catch(() => undefined);
    this.#own = undefined;
    this.#spares.length = this.#toDelete.length = 0;
    const timeout = new AbortController();
    await Promise.race([own?.[Symbol.asyncDispose](), sleep(DELETE_TIMEOUT_MS, systemClock, timeout.signal)]);
    timeout.abort();
  }

  /** The manifest goes first, so that a half-removed folder is never taken for the child's deletions. */
  async #detach(folder: Folder): Promise<void> {
    erase(`${folder.path}.json`);
    await folder.close();
    folder.backing = undefined;
    if (fs.existsSync(folder.privateFolder)) await this.discard(folder.privateFolder);
  }

  #delete(path: string): void {
    this.#toDelete.push(path);
    this.#deleting = this.#deleting.then(() => deleteTrees(this.#toDelete.splice(0)));
  }
}

/** Tools leave folders that their owner may not write to. What still can't be deleted is no reason to fail a session. */
async function deleteTrees(paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const script = 'rm -rf -- "$@" || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }';
  const child = spawn("/bin/sh", ["-c", script, "rm", ...paths], {
    cwd: "/",
    env: SYSTEM_ENV,
    detached: true,
    stdio: "ignore",
  });
  child.unref();
  await once(child, "exit").catch(() => {});
}
