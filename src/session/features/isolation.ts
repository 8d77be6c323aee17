/** Ties worktrees to the life of their agents. */

import { join, relative } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { Event } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import type { Environment } from "../../core/shell.ts";
import { type Agent, lineOf, subtreeOf } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import type { Worktree } from "../../core/worktree.ts";
import type { MergeOutcome } from "../../tools/collaboration/merge-agent.ts";
import { authorize } from "../../tree/approvals.ts";
import type { Findings } from "../../tree/settle.ts";
import type { FilterBounds } from "../../workspace/git/filters.ts";
import type { WorktreeOptions, Worktrees } from "../../workspace/git/worktrees.ts";
import { isProtected } from "../../workspace/policy/protected.ts";
import { checkFailure, runCheck, runCommand } from "../commands.ts";
import type { Runtime } from "../runtime.ts";
import { worktreesFolder } from "../setup/places.ts";

export async function openWorktrees(
  home: string,
  env: Environment,
  more?: Partial<WorktreeOptions>,
): Promise<Worktrees> {
  const { createWorktrees } = await import("../../workspace/git/worktrees.ts");
  return createWorktrees({ folder: worktreesFolder(home), env, ...more });
}

export class Isolation {
  readonly #runtime: Runtime;
  #opened?: Promise<Worktrees>;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.tree.feed.on("event", (event) => this.#tidyAfter(event));
  }

  /** The user's git filters may do what the session's commands may. */
  readonly filters: FilterBounds = {
    unconfined: () => this.#runtime.tree.modeOf(this.#runtime.tree.registry.root) === "full",
    hidden: async () => {
      const { home, cwd, env, settings } = this.#runtime.setup;
      const { deniedPaths } = await import("../../workspace/shell/sandbox/denied.ts");
      return [home, ...(await deniedPaths(settings.deny, { cwd, env }))];
    },
  };

  /** Hands a new worktree to `commit`, or removes it again if the spawn was cancelled meanwhile. */
  async create(
    parent: Agent,
    name: string,
    signal: AbortSignal,
    commit: (worktree: Worktree) => Agent,
  ): Promise<Agent> {
    const worktrees = await this.#worktrees();
    await this.reopen(parent, signal);
    const worktree = await worktrees.create(this.#runtime.tree.workspaceOf(parent), name, signal);
    try {
      signal.throwIfAborted();
      return commit(worktree);
    } catch (error) {
      await worktrees.discard(worktree);
      throw error;
    }
  }

  /** The worktree that the agent works in is removed while it has nothing new, so it may have to come back. */
  async reopen(agent: Agent, signal: AbortSignal): Promise<void> {
    const worktree = lineOf(agent).find(({ spec }) => spec.worktree)?.spec.worktree;
    if (worktree) await (await this.#worktrees()).reopen(worktree, signal);
  }

  async settle(agent: Agent): Promise<Findings> {
    const { worktree } = agent.spec;
    if (!worktree) return {};
    if (agent.spec.remote) await this.#runtime.temporal.rest(agent);
    // A descendant may still be at work in the folder.
    const descendants = subtreeOf(agent).drop(1);
    if (descendants.some(({ debt }) => debt)) return { branch: worktree.branch };
    const { branch, diffstat, doubt, files, kept } = await (await this.#worktrees()).settle(worktree);
    return {
      branch,
      diffstat,
      doubt,
      files: inWorkspace(worktree, files),
      worktree: kept ? worktree.folder : undefined,
    };
  }

  /** Merges an agent that has finished. */
  async mergeFinished(child: Agent, into: Agent, signal: AbortSignal, { byHost = false } = {}): Promise<MergeOutcome> {
    // A merge would take half of a descendant's work, and a check would take back what it writes meanwhile.
    const { tree } = this.#runtime;
    const { root } = tree.workspaceOf(child);
    const busy = subtreeOf(child).find((each) => each.debt && tree.workspaceOf(each).root === root);
    if (busy) throw new Refusal(`${busy.path} is still at work. Wait for its result first.`);
    const outcome = await this.merge(child, into, signal, { byHost });
    if (!child.debt) await this.settle(child);
    return outcome;
  }

  async merge(child: Agent, into: Agent, signal: AbortSignal, { byHost = false } = {}): Promise<MergeOutcome> {
    const { tree } = this.#runtime;
    const [worktree, worktrees] = await this.#prepare(child, into, signal);
    const check = child.spec.check ? (checking: AbortSignal) => runCheck(this.#runtime, child, checking) : undefined;
    const admit = (files: string[], asking: AbortSignal) =>
      this.#admit(child, into, inWorkspace(worktree, files), asking);
    const result = await worktrees.merge(worktree, tree.workspaceOf(into), {
      check,
      admit: byHost ? undefined : admit,
      signal,
    });
    if (result.outcome === "check_failed") return checkFailure(child, result.output);
    if (result.outcome === "conflict") {
      const problem = `The work conflicts with changes made meanwhile in: ${someOf(result.files)}.`;
      return { outcome: "merge_conflict", problem, feedback: `${problem}\n${result.advice}` };
    }
    const files = inWorkspace(worktree, result.files);
    if (!result.already) tree.record(into.path, { type: "merged", child: child.path, files, byHost });
    return { ...result, files };
  }

  async undo(child: Agent, into: Agent, signal: AbortSignal): Promise<{ files: string[]; diffstat: string }> {
    const { tree } = this.#runtime;
    const [worktree, worktrees] = await this.#prepare(child, into, signal);
    const changes = await worktrees.undo(worktree, tree.workspaceOf(into));
    const files = inWorkspace(worktree, changes.files);
    tree.record(into.path, { type: "merged", child: child.path, files, undone: true, byHost: true });
    return { ...changes, files };
  }

  /** A file that a hook links to, say, is protected in the parent's workspace, and its copy in a worktree is not. */
  async #admit(child: Agent, into: Agent, files: string[], signal: AbortSignal): Promise<void> {
    const { tree, setup } = this.#runtime;
    if (tree.modeOf(child) === "full") return;
    const [own, target] = [tree.workspaceOf(child), tree.workspaceOf(into)];
    for (const path of files) {
      const isGuardedIn = ({ root }: Workspace) => isProtected(root, join(root, path), setup.home);
      if (!isGuardedIn(target) || isGuardedIn(own)) continue;
      // An answer is for this version of the file alone.
      const call = { id: newId("c", setup.random), tool: "merge_agent", input: { target: child.path } };
      await authorize(tree, child, call, { kind: "write", path }, signal, target);
    }
  }

  async #prepare({ path, spec }: Agent, into: Agent, signal: AbortSignal): Promise<[Worktree, Worktrees]> {
    if (!spec.worktree) throw new Refusal(`${path} has no worktree. Its changes are already in its parent's files.`);
    if (this.#runtime.tree.modeOf(into) === "read-only")
      throw new Refusal("A merge changes files, which read-only mode forbids.");
    await this.reopen(into, signal);
    return [spec.worktree, await this.#worktrees()];
  }

  /** An interrupt or a stop gives its result at once, so the work is committed afterwards, or after its children's. */
  #tidyAfter(event: Event): void {
    if (event.type !== "agent_result") return;
    const { tree } = this.#runtime;
    const isCut = ["interrupted", "stopped"].includes(event.stop_reason);
    for (const agent of lineOf(tree.registry.find(event.agent))) {
      const isDue = agent.path === event.agent ? isCut : agent.lastStop !== "stopped";
      if (isDue && agent.spec.worktree && !agent.debt) tree.chore(this.settle(agent));
    }
  }

  #worktrees(): Promise<Worktrees> {
    const runtime = this.#runtime;
    const { home, env, settings } = runtime.setup;
    const command = settings.worktreeSetup;
    this.#opened ??= openWorktrees(home, env, {
      createCommand: settings.worktreeCommand,
      deny: settings.deny,
      filters: this.filters,
      async setup(workspace, signal) {
        if (!command) return;
        const spec = { command, workspace, signal, purpose: "setup", allowed: true };
        const { failed, text } = await runCommand(runtime, runtime.tree.registry.root, spec);
        if (failed) throw new Refusal(`The set-up command \`${command}\` failed:\n${text}`);
      },
    });
    return this.#opened;
  }
}

/** Git names files from the top of the repository, and tools from the workspace. */
function inWorkspace({ folder, workspace }: Worktree, files: string[]): string[] {
  return files.map((file) => relative(workspace.root, join(folder, file)));
}
