/** Ties worktrees to the life of their agents. */

import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import type { Event } from "../../core/events.ts";
import { Mutex } from "../../core/mutex.ts";
import { HOST } from "../../core/paths.ts";
import { type Agent, lineageOf, subtreeOf } from "../../core/state.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { Findings } from "../../tree/results/record.ts";
import { openWorktrees } from "./open.ts";
import { plannedWorktreesOf } from "./state.ts";
import type { Worktree } from "./worktree.ts";
import type { Worktrees } from "./worktrees.ts";

const CUT_SHORT = ["interrupted", "stopped"];

type Deps = Uses<"tree" | "setup" | "shell" | "runCommand">;

export class Isolation {
  /** Each finishes what may still be writing to an agent's worktree, before its work is stored. */
  readonly beforeCollect: ((agent: Agent, worktree: Worktree) => Promise<void> | undefined)[] = [];
  readonly #deps: Deps;
  /** Worktrees that an earlier process began to make for a spawn that it never finished. */
  readonly #abandoned: Worktree[];
  readonly #holds = new Mutex();
  #loading?: Promise<Worktrees>;
  #opened?: Worktrees;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#abandoned = [...plannedWorktreesOf(deps.tree.state).values()];
    deps.tree.feed.on("event", (event) => this.#tidyAfter(event));
    deps.tree.feed.once("event", () => this.#tidyAfterCrash());
  }

  worktrees(): Promise<Worktrees> {
    const deps = this.#deps;
    this.#loading ??= openWorktrees(deps.setup, {
      shell: deps.shell,
      isUnconfined: () => this.#isUnconfined(),
      run: (spec) => deps.runCommand(deps.tree.registry.root, { ...spec, purpose: "setup", isUsers: true }),
    }).then((worktrees) => {
      this.#opened = worktrees;
      for (const worktree of this.#abandoned) this.#deps.tree.track(worktrees.discard(worktree));
      return worktrees;
    });
    return this.#loading;
  }

  /** Hands a new worktree to `commit`, or removes it again if the spawn was cancelled meanwhile. */
  async create(
    parent: Agent,
    name: string,
    signal: AbortSignal,
    commit: (worktree: Worktree) => Agent,
  ): Promise<Agent> {
    const { tree } = this.#deps;
    const worktrees = await this.worktrees();
    await this.open(parent, signal);
    const worktree = await worktrees.create(tree.workspaceOf(parent), name, {
      ...this.openOptionsFor(parent, signal),
      async announce(planned) {
        tree.record(parent.path, { type: "worktree_planned", worktree: planned });
        await tree.journal.committed();
      },
    });
    try {
      signal.throwIfAborted();
      return commit(worktree);
    } catch (error) {
      await worktrees.discard(worktree);
      throw error;
    }
  }

  /** A worktree has a folder only while that is needed, so whatever uses an agent's files calls this first. */
  open(agent: Agent, signal: AbortSignal): Promise<void> | undefined {
    const worktree = worktreeOf(agent);
    if (!worktree) return undefined;
    return this.worktrees().then((worktrees) => worktrees.open(worktree, this.openOptionsFor(agent, signal)));
  }

  /** Keeps new turns and merges out of an agent's worktree, since a check takes back all that is written meanwhile. */
  async hold(agent: Agent, signal: AbortSignal): Promise<Disposable | undefined> {
    const worktree = worktreeOf(agent);
    return worktree && (await this.#holds.take(worktree.folder, signal));
  }

  /** Only sandboxed commands see a mount, so all others need a standalone folder. */
  openOptionsFor(agent: Agent, signal: AbortSignal) {
    return { signal, standalone: this.#deps.tree.extensions.first("hasOwnTools", agent) || this.#isUnconfined() };
  }

  workspaceOf(agent: Agent): Workspace | undefined {
    const worktree = worktreeOf(agent);
    const { root: origin, readable } = this.#deps.tree.deps.workspace;
    return worktree && { ...worktree.workspace, origin, readable, copy: this.#opened?.copyOf(worktree) };
  }

  /** Commits an agent's work to its branch, and removes a folder that holds nothing more. */
  async collect(agent: Agent): Promise<Findings> {
    const { worktree } = agent.spec;
    if (!worktree) return {};
    // A descendant may still be at work in the folder.
    const descendants = subtreeOf(agent).drop(1);
    if (descendants.some(({ pending }) => pending)) return { branch: worktree.branch };
    for (const finish of this.beforeCollect) await finish(agent, worktree);
    const isAtWork = () => subtreeOf(agent).some(({ pending }) => pending && !pending.ending);
    const { branch, diffstat, doubt, files, kept } = await (await this.worktrees()).storeWork(worktree, isAtWork);
    // A host may look into the folder as soon as it has the result.
    if (kept && agent.spec.owner === HOST) await this.#opened?.copyOf(worktree)?.makeWhole?.();
    return {
      branch,
      diffstat,
      doubt,
      files: inWorkspace(worktree, files),
      worktree: kept ? worktree.folder : undefined,
    };
  }

  async close(): Promise<void> {
    await this.#opened?.[Symbol.asyncDispose]();
  }

  /** An interrupt or a stop gives its result at once, so the work is committed afterwards, or after its children's. */
  #tidyAfter(event: Event): void {
    if (event.type !== "agent_result") return;
    const { tree } = this.#deps;
    const isCut = CUT_SHORT.includes(event.stop_reason);
    for (const agent of lineageOf(tree.registry.find(event.agent))) {
      const isUncollected = agent.path === event.agent ? isCut : agent.lastStop !== "stopped";
      if (agent.spec.worktree && !agent.pending) tree.track(this.tidy(agent, isUncollected));
    }
  }

  /** An earlier process may have died between such a result and the commit of its work. */
  #tidyAfterCrash(): void {
    const { tree } = this.#deps;
    for (const agent of tree.state.agents.values()) {
      const { spec, pending, work } = agent;
      const isCut = work?.branch && CUT_SHORT.includes(work.stop_reason);
      if (isCut && !pending && existsSync(spec.worktree?.folder ?? "")) tree.track(this.tidy(agent, true));
    }
  }

  /** Frees what an idle agent's worktree holds, once its work is on its branch. */
  async tidy(agent: Agent, isUncollected: boolean): Promise<void> {
    const { worktree } = agent.spec;
    if (isUncollected) await this.collect(agent);
    if (worktree) await this.#opened?.close(worktree, () => subtreeOf(agent).some(({ pending }) => pending));
  }

  #isUnconfined(): boolean {
    const { tree } = this.#deps;
    return tree.modeOf(tree.registry.root) === "full";
  }
}

/** The worktree that the agent works in, which may be an ancestor's. */
function worktreeOf(agent: Agent): Worktree | undefined {
  return lineageOf(agent).find(({ spec }) => spec.worktree)?.spec.worktree;
}

/** Git names files from the top of the repository, and tools from the workspace. */
export function inWorkspace({ folder, workspace }: Worktree, files: string[]): string[] {
  return files.map((file) => relative(workspace.root, join(folder, file)));
}
