import { existsSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import type { WorkspaceGuard } from "../../../core/shell.ts";
import { below } from "../../files/paths.ts";
import { safeConfig } from "../../git/config.ts";
import { bytesOf, raw, readable, readRawFile } from "../../git/paths.ts";
import { isProtected, protectedPaths } from "../../policy/protected.ts";
import { protectedPathsOf, quarantine, type Watch, watchPaths } from "./protection.ts";
import { type CachedFolder, type Depth, type Findings, scanRepositories } from "./repositories.ts";
import { OwnSockets } from "./sockets.ts";

/** A workspace as it was before a command. */
interface Baseline {
  watch: Watch;
  /** The raw paths that were already there, or that the user has approved since. */
  trusted: string[];
  /** The Unix sockets that no sandboxed command of the session made. */
  sockets: string[];
}

/**
 * Commands that overlap in a workspace share a baseline. Otherwise the second would trust what the first had planted.
 */
interface SharedBaseline {
  baseline: Promise<Baseline>;
  /** The commands whose final sweep hasn't finished. */
  watchers: number;
  /** The running commands that have a time limit. */
  timeLimited: number;
}

interface WatchOptions {
  /**
   * The command has a time limit. Others that end before it leave the scan of repositories to it. One scan then serves
   * all, and a test suite's fixtures aren't disturbed while it runs.
   */
  hasTimeLimit?: boolean;
  /** Its sandbox keeps it from creating protected paths. */
  guardsMissingPaths?: boolean;
  /** Protected as well as the workspace's own. */
  alsoProtected?: string[];
}

/** Undoes what no mount can prevent: new protected paths, and new ways to make the user's git run a program. */
export class Guard {
  /** By root. */
  readonly #active = new Map<string, SharedBaseline>();
  readonly #listings = new Map<string, CachedFolder>();
  readonly #hidden: Set<string>;
  readonly #ownSockets = new OwnSockets();

  constructor(hidden: string[]) {
    this.#hidden = new Set(hidden.map(raw));
  }

  /** Call before a sandboxed command, and dispose of the result after it. */
  async watch(
    workspace: Workspace,
    watchOptions: WatchOptions = {},
  ): Promise<WorkspaceGuard & Pick<Baseline, "sockets">> {
    const { hasTimeLimit, guardsMissingPaths, alsoProtected = [] } = watchOptions;
    const record = () => this.#record(workspace, alsoProtected);
    const shared = this.#active.get(workspace.root) ?? { baseline: record(), watchers: 0, timeLimited: 0 };
    this.#active.set(workspace.root, shared);
    shared.watchers++;
    const leave = () => void (--shared.watchers === 0 && this.#active.delete(workspace.root));
    const baseline = await shared.baseline.catch((error) => {
      leave();
      throw error;
    });
    if (hasTimeLimit) shared.timeLimited++;
    const inspect = async () => {
      const findings = await this.#scan(workspace, "full");
      this.#ownSockets.claim(findings.sockets.map(readable).filter((path) => !baseline.sockets.includes(path)));
      return planted(findings, baseline);
    };
    const sweep = async () => [
      ...(guardsMissingPaths ? [] : baseline.watch.changed()).flatMap(quarantine),
      ...(shared.timeLimited > 0 ? [] : await inspect()).flatMap(neutralize),
    ];
    let ended: Promise<string[]> | undefined;
    const end = () => {
      if (hasTimeLimit && !ended) shared.timeLimited--;
      ended ??= sweep().finally(leave);
      return ended;
    };
    return {
      protected: [...protectedPathsOf(workspace), ...alsoProtected, ...baseline.trusted.map(readable)],
      sockets: baseline.sockets,
      sweep,
      end,
      [Symbol.asyncDispose]: async () => void (await end()),
    };
  }

  /** Hold around a command outside the sandbox, so that sandboxed ones aren't blamed for what it creates. */
  async exempt(workspace: Workspace): Promise<AsyncDisposable> {
    const earlier = this.#active.has(workspace.root) ? await this.#record(workspace) : undefined;
    return {
      [Symbol.asyncDispose]: async () => {
        const running = await this.#active.get(workspace.root)?.baseline;
        if (!running) return;
        const before = earlier ?? running;
        before.watch.changed().forEach(running.watch.permit);
        running.trusted.push(...planted(await this.#scan(workspace, "full"), before));
      },
    };
  }

  /** The user let a file tool write this path. */
  async permit(path: string): Promise<void> {
    for (const [root, { baseline }] of this.#active) {
      if (!isProtected(root, path)) continue;
      const { watch, trusted } = await baseline;
      watch.permit(path);
      trusted.push(raw(path));
    }
  }

  async #record(workspace: Workspace, alsoProtected: string[] = []): Promise<Baseline> {
    const own = [...protectedPathsOf(workspace), ...alsoProtected];
    const { hazards: found, sockets } = await this.#scan(workspace, "quick");
    // The user's repositories at any depth are protected like the workspace's own.
    const nested = [...found.keys()].filter((folder) => basename(folder) === ".git").map(readable);
    const isNested = (path: string) => path !== workspace.root && below(workspace.root, path);
    const paths = [...own, ...nested.map(dirname).filter(isNested).flatMap(protectedPaths).filter(isNested)];
    const hazards = [...found.values()].flat();
    return {
      watch: watchPaths([...paths, ...hazards.map(readable)]),
      trusted: [...paths.map(raw), ...hazards],
      sockets: sockets.map(readable).filter((path) => !this.#ownSockets.has(path)),
    };
  }

  #scan({ root, writable }: Workspace, depth: Depth): Promise<Findings> {
    // Worktrees come and go.
    for (const top of this.#listings.keys()) if (!existsSync(bytesOf(top))) this.#listings.delete(top);
    const tops = [root, ...writable.filter((folder) => !below(root, folder))].map(raw);
    const listings = new Map(tops.map((top) => [top, this.#listings.get(top) ?? {}]));
    for (const [top, listing] of listings) this.#listings.set(top, listing);
    return scanRepositories(listings, this.#hidden, depth);
  }
}

/** The hazards that have appeared since the baseline. */
function planted({ hazards }: Findings, { trusted }: Baseline): string[] {
  return [...hazards.values()].flat().filter((hazard) => !trusted.some((path) => below(path, hazard)));
}

/** Quarantines a hazard. A git config is written back with only its safe settings, so that a clone still works. */
function neutralize(hazard: string): string[] {
  const config = basename(hazard) === "config" ? readRawFile(hazard) : undefined;
  const aside = quarantine(bytesOf(hazard));
  if (config && aside.length > 0)
    writeFileSync(bytesOf(hazard), safeConfig(config), { encoding: "latin1", flag: "wx" });
  return aside;
}
