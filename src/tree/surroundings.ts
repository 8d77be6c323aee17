/** Finds out what an agent is told of its surroundings at the start of a turn. */

import type { Setup } from "../config/setup.ts";
import { toolNamesOf } from "../core/agent-config.ts";
import { describeEnvironment, type GitStatus } from "../core/environment.ts";
import type { Agent } from "../core/state.ts";
import { FILE_TOOLS } from "../core/tool.ts";
import { repositoryAt } from "../workspace/git/folders.ts";
import type { Prompts } from "./spawn/prompts.ts";
import type { Tree } from "./tree.ts";

/** How long one `git status` is reused for other agents. */
const FRESH_MS = 5000;

export class Surroundings {
  readonly #tree: Tree;
  readonly #setup: Setup;
  readonly #prompts: Prompts;
  #lastStatus?: { seq: number; time: number; status: Promise<GitStatus | undefined> };

  constructor(tree: Tree, setup: Setup, prompts: Prompts) {
    this.#tree = tree;
    this.#setup = setup;
    this.#prompts = prompts;
  }

  async of(agent: Agent): Promise<string> {
    const now = this.#setup.clock.now();
    const tools = toolNamesOf(agent.spec, this.#prompts.at(agent.spec.prompt));
    // Another program brings file tools of its own.
    if (!agent.spec.runner && !tools.some((name) => FILE_TOOLS.includes(name))) return describeEnvironment(now);
    const workspace = this.#tree.workspaceOf(agent);
    // A worktree may not exist yet, and Covey manages its branch, so git isn't asked about it.
    return describeEnvironment(now, workspace, workspace.origin ? undefined : await this.#gitStatus(agent, now));
  }

  /** The children of one step share one `git status`. A new prompt or step runs another, as files may change. */
  #gitStatus({ parent }: Agent, now: number): Promise<GitStatus | undefined> {
    const { state, registry } = this.#tree;
    const since = Math.max(registry.root.lastTask ?? 0, parent?.lastReply ?? 0);
    if (!this.#lastStatus || this.#lastStatus.seq < since || now - this.#lastStatus.time > FRESH_MS) {
      this.#lastStatus = { seq: state.seq, time: now, status: askGit(this.#setup) };
      this.#tree.track(this.#lastStatus.status);
    }
    return this.#lastStatus.status;
  }
}

async function askGit({ cwd, env }: Setup): Promise<GitStatus | undefined> {
  if (!repositoryAt(cwd)) return undefined;
  const { gitStatusOf } = await import("../workspace/git/status.ts");
  return await gitStatusOf(cwd, env);
}
