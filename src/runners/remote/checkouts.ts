/** A worker's folders. All agents share one store of git objects, so each fetches only what the worker lacks. */
import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { Git } from "../../workspace/git/git.ts";
import { Mirror } from "./mirror.ts";

export interface Desk extends AsyncDisposable {
  root: string;
  mirror?: Mirror;
}

export class Checkouts {
  readonly #folder: string;
  readonly #git: Git;
  readonly #url?: string;
  #created?: Promise<string>;

  constructor(folder: string, env: Environment, url?: string) {
    this.#folder = folder;
    this.#git = Git.from(env).at(folder);
    this.#url = url;
  }

  /** An agent with no files gets an empty folder and no mirror. The index is outside, where no command can write. */
  async open(run: string, within?: string): Promise<Desk> {
    if (within !== undefined && !this.#url) {
      throw new Refusal("This agent has files, and its worker has no git remote. Start the worker with --git-remote.");
    }
    const place = mkdtempSync(join(this.#folder, "agent-"));
    const top = join(place, "files");
    const desk = {
      root: join(top, within ?? ""),
      [Symbol.asyncDispose]: () => rm(place, { recursive: true, force: true }),
    };
    mkdirSync(desk.root, { recursive: true });
    if (within === undefined || !this.#url) return desk;

    const store = join(this.#folder, "store.git");
    this.#created ??= this.#git.run(["init", "--quiet", "--bare", "--template=", store]);
    await this.#created;
    const git = this.#git.at(top, { GIT_DIR: store, GIT_WORK_TREE: top });
    const checkout = { git, index: join(place, "index"), head: "HEAD", carried: new Set<string>() };
    return { ...desk, mirror: new Mirror(checkout, this.#url, run) };
  }
}
