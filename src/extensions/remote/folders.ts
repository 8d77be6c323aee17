/** A worker's folders. All agents share one store of git objects, so each fetches only what the worker lacks. */
import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import type { PermissionMode, Workspace } from "../../core/authority.ts";
import type { Spill } from "../../core/envelope.ts";
import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { SessionFolder } from "../../journal/folder.ts";
import { Git } from "../../workspace/git/git.ts";
import { snapshot } from "../../workspace/git/snapshot.ts";
import { Mirror } from "./mirror.ts";

/** One agent's folder on a worker. */
export interface WorkerFolder extends AsyncDisposable {
  workspace: Workspace;
  spill: Spill;
  outputFile(name: string): string;
  /** Absent for an agent with no files, whose workspace is empty. */
  mirror?: Mirror;
}

export class WorkerFolders {
  readonly #folder: string;
  readonly #env: Environment;
  readonly #url?: string;
  #created?: Promise<string>;

  constructor(folder: string, env: Environment, url?: string) {
    this.#folder = folder;
    this.#env = env;
    this.#url = url;
  }

  /** `within` is the agent's folder in the repository, if it has files. `mode` bounds git's filters. */
  async open(run: string, mode: PermissionMode, within?: string): Promise<WorkerFolder> {
    if (within !== undefined && !this.#url) {
      throw new Refusal("This agent has files, and its worker has no git remote. Start the worker with --git-remote.");
    }
    const place = mkdtempSync(join(this.#folder, "agent-"));
    const top = join(place, "files");
    const root = join(top, within ?? "");
    const saved = new SessionFolder(place, "own");
    for (const folder of [root, saved.outputs]) mkdirSync(folder, { recursive: true });
    const opened: WorkerFolder = {
      workspace: { root, readable: [saved.outputs], writable: [] },
      // Past messages name these files, and must read the same on every worker.
      spill: (name, text) => relative(root, saved.spill(name, text)),
      outputFile: (name) => saved.outputFile(name),
      [Symbol.asyncDispose]: () => rm(place, { recursive: true, force: true }),
    };
    if (within === undefined || !this.#url) return opened;

    // Git's own files are outside the workspace, where no command can write.
    const store = join(this.#folder, "store.git");
    const plain = Git.from(this.#env, { unconfined: () => mode === "full" }).at(this.#folder);
    this.#created ??= plain.run(["init", "--quiet", "--bare", "--template=", store]);
    await this.#created;
    const git = plain.at(top, { GIT_DIR: store, GIT_WORK_TREE: top });
    const index = join(place, "index");
    const checkout = { git, index, snapshot: (known?: string[]) => snapshot({ git, index }, known) };
    return { ...opened, mirror: new Mirror(checkout, this.#url, run) };
  }
}
