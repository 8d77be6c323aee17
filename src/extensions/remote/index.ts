/** Agents whose turns run on workers, through Temporal. Nothing of Temporal is loaded until one of them runs. */

import { relative, resolve } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentSpec, Event } from "../../core/events.ts";
import type { Ending } from "../../core/result.ts";
import { isProgram, matches } from "../../core/role.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import { FILE_TOOLS } from "../../core/tool.ts";
import type { KernelExtension, SpawnPlan, SpawnRequest } from "../../tree/extensions.ts";
import { refuseUnseenCalls } from "../../tree/intercept.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { WorktreesExtension } from "../worktrees/index.ts";
import type { RemoteRunner } from "./runner.ts";
import type { RemoteTurn } from "./state.ts";

type Parts = Uses<"tree" | "setup" | "toolbox" | "prompts" | "loop">;

export class Remote implements KernelExtension, Runner {
  readonly name = "remote";
  readonly #parts: Parts;
  readonly #worktrees: WorktreesExtension;
  /** The first run of each workflow that is open. */
  readonly #runs = new Map<Agent, string>();
  /** Nothing, for a halt that is over. */
  readonly #halts = new WeakMap<RemoteTurn, Promise<void> | undefined>();
  #runner?: Promise<RemoteRunner>;

  constructor(parts: Parts, worktrees: WorktreesExtension) {
    this.#parts = parts;
    this.#worktrees = worktrees;
    const { state, feed, budget } = parts.tree;
    const holdLease = (agent?: Agent) => agent?.spec.remote && budget.setLease(agent, agent.pending?.remote?.lease);
    for (const agent of state.busy) {
      holdLease(agent);
      if (agent.pending?.remote) this.#runs.set(agent, agent.pending.remote.run);
    }
    feed.on("recorded", (event) => holdLease(state.agents.get(event.agent)));
    feed.on("event", (event) => this.#hear(event));
    worktrees.isolation.writers.unshift(async (agent) => await (await this.#runner)?.rest(agent));
  }

  planSpawn(request: SpawnRequest): SpawnPlan | undefined {
    if ((request.options.isolation ?? request.role?.isolation) !== "remote") return undefined;
    const hasFiles = this.#admit(request);
    return { ...(hasFiles && this.#worktrees.isolate(request)), spec: (id) => ({ remote: this.#placeOf(id) }) };
  }

  runnerFor({ spec }: Agent): Runner | undefined {
    return spec.remote && this;
  }

  /** Refuses a spawn that can't be remote. Returns whether the child has files. */
  #admit({ origin: { parent }, role, options }: SpawnRequest): boolean {
    const { tree, setup, toolbox, prompts } = this.#parts;
    refuseUnseenCalls(tree, "a remote agent");
    const { temporal, gitRemote, worktreeCommand } = setup.settings;
    if (!temporal)
      throw new Refusal('isolation: "remote" needs a Temporal server, which the user names with --temporal.');
    const runner = role && (role.runner ?? setup.settings.runner);
    if (runner && isProgram(runner))
      throw new Refusal(`A worker runs only Covey's own loop, not the runner ${runner}.`);
    const tools = role
      ? toolbox.select(role, options.tools)
      : prompts.at(parent.spec.prompt).tools.filter(({ name }) => matches(options.tools ?? ["*"], name));
    const hasFiles = tools.some(({ name }) => FILE_TOOLS.includes(name));
    if (hasFiles && !gitRemote) {
      throw new Refusal(
        "A remote agent with file tools needs a git remote, which the user names with --git-remote. One without them, as with tools: [], needs none.",
      );
    }
    if (hasFiles && worktreeCommand) throw new Refusal("A remote agent's files need git, not --worktree-command.");
    if (options.merge && !hasFiles) throw new Refusal("A remote agent with no file tools has nothing to merge.");
    return hasFiles;
  }

  #placeOf(id: string): AgentSpec["remote"] {
    const { setup, tree } = this.#parts;
    const workflow = `covey-${tree.deps.folder.id}-${id}`;
    return {
      workflow,
      link: `${pagesOf(setup)}/namespaces/${setup.env.TEMPORAL_NAMESPACE || "default"}/workflows/${workflow}`,
    };
  }

  async run(turn: Turn): Promise<Ending> {
    // The session may have been resumed with more extensions.
    refuseUnseenCalls(this.#parts.tree, "a remote agent");
    await turn.openWorkspace?.({ whole: true });
    return await (await this.#load()).run(turn);
  }

  /** Refuses if the server can't be used. */
  async reach(): Promise<void> {
    await (await this.#load()).reach();
  }

  /** Stops the agent on its worker, and resolves once the journal has what it did there. Nothing, if it has. */
  halt(agent: Agent): Promise<void> | undefined {
    const remote = agent.pending?.remote;
    if (remote && !this.#halts.has(remote)) {
      // A server that can't be reached doesn't hold up a stop.
      const over = () => void this.#halts.set(remote, undefined);
      const halting = this.#load().then((runner) => runner.halt(agent, remote));
      this.#halts.set(remote, halting.then(over, over));
    }
    return remote && this.#halts.get(remote);
  }

  async close(): Promise<void> {
    await (await this.#runner)?.close();
  }

  /** Also for an agent that is stopped while the session is suspended, when it has no turn. */
  #hear(event: Event): void {
    const { tree } = this.#parts;
    const agent = tree.state.agents.get(event.agent);
    if (!agent?.spec.remote) return;
    if (event.type === "remote_started") this.#runs.set(agent, event.run);
    const run = this.#runs.get(agent);
    if (!run || (event.type !== "turn_ended" && event.type !== "agent_result")) return;
    this.#runs.delete(agent);
    const how = event.type === "turn_ended" ? "cancel" : "terminate";
    tree.track(this.#load().then((runner) => runner.end(agent, run, how)));
  }

  #load(): Promise<RemoteRunner> {
    const { tree, setup, loop } = this.#parts;
    const { isolation } = this.#worktrees;
    const { settings, env } = setup;
    this.#runner ??= import("./runner.ts").then(
      ({ RemoteRunner }) =>
        new RemoteRunner({
          tree,
          loop,
          address: settings.temporal ?? "",
          env: temporalEnvOf(setup),
          files: {
            url: gitRemoteOf(setup) ?? "",
            env,
            async checkoutOf(agent, worktree) {
              await tree.openWorkspace(agent, tree.signal, { whole: true });
              return (await isolation.worktrees()).checkoutOf(worktree);
            },
          },
          modelOf: (id) => setup.models.get(id),
          termsOf(agent) {
            const { allow, deny, maxSteps, cachedWeight, budgetUsd } = settings;
            const { worktree } = agent.spec;
            return {
              allow,
              deny,
              maxSteps,
              cachedWeight,
              priced: budgetUsd !== undefined,
              mode: tree.modeOf(agent),
              granted: tree.state.granted,
              folder: worktree && relative(worktree.folder, worktree.workspace.root),
            };
          },
        }),
    );
    return this.#runner;
  }
}

export function temporalEnvOf({ env, temporalKey }: Setup): Setup["env"] {
  return temporalKey ? { ...env, TEMPORAL_API_KEY: temporalKey } : env;
}

/** Git runs in an agent's checkout, where a relative path would name another folder, even one that the agent made. */
export function gitRemoteOf({ settings: { gitRemote }, cwd }: Setup): string | undefined {
  return gitRemote && (/^[^/]*:/.test(gitRemote) ? gitRemote : resolve(cwd, gitRemote));
}

/** No server tells where its web UI is. The dev server's is 1,000 ports up. */
function pagesOf({ settings, env }: Setup): string {
  if (env.COVEY_TEMPORAL_UI) return env.COVEY_TEMPORAL_UI.replace(/\/$/, "");
  const [, host = "", port = "7233"] = /^(.*?)(?::(\d+))?$/.exec(settings.temporal ?? "") ?? [];
  return /\.(tmprl\.cloud|temporal\.io)$/.test(host)
    ? "https://cloud.temporal.io"
    : `http://${host}:${Number(port) + 1000}`;
}
