/** Ties remote agents to a session. Nothing of Temporal is loaded until one of them runs. */

import { relative, resolve } from "node:path";
import type { Loop } from "../../agent/loop.ts";
import type { Setup } from "../../config/setup.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentSpec, Event } from "../../core/events.ts";
import type { Ending } from "../../core/result.ts";
import { isProgram, matches, type Role } from "../../core/role.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { SpawnOptions } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { FILE_TOOLS } from "../../core/tool.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { RemoteRunner } from "./runner.ts";
import type { RemoteTurn } from "./state.ts";

export class Temporal implements Runner {
  readonly #runtime: Runtime;
  readonly #loop: Loop;
  /** The first run of each workflow that is open. */
  readonly #runs = new Map<Agent, string>();
  /** Nothing, for a halt that is over. */
  readonly #halts = new WeakMap<RemoteTurn, Promise<void> | undefined>();
  #runner?: Promise<RemoteRunner>;

  constructor(runtime: Runtime, loop: Loop) {
    this.#runtime = runtime;
    this.#loop = loop;
    const { state, feed } = runtime.tree;
    for (const agent of state.busy) if (agent.pending?.remote) this.#runs.set(agent, agent.pending.remote.run);
    feed.on("event", (event) => this.#hear(event));
  }

  /** Refuses a spawn that can't be remote. Returns whether the child has files. */
  admit(parent: Agent, role: Role | undefined, options: SpawnOptions): boolean {
    const { setup, toolbox, prompts } = this.#runtime;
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

  placeOf(id: string): AgentSpec["remote"] {
    const { setup, tree } = this.#runtime;
    const workflow = `covey-${tree.parts.folder.id}-${id}`;
    return {
      workflow,
      link: `${pagesOf(setup)}/namespaces/${setup.env.TEMPORAL_NAMESPACE || "default"}/workflows/${workflow}`,
    };
  }

  async run(turn: Turn): Promise<Ending> {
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

  /** Resolves once nothing more is being written to the agent's worktree. */
  async rest(agent: Agent): Promise<void> {
    await (await this.#runner)?.rest(agent);
  }

  async close(): Promise<void> {
    await (await this.#runner)?.close();
  }

  /** Also for an agent that is stopped while the session is suspended, when it has no turn. */
  #hear(event: Event): void {
    const { tree } = this.#runtime;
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
    const { tree, setup, isolation } = this.#runtime;
    const { settings, env } = setup;
    this.#runner ??= import("./runner.ts").then(
      ({ RemoteRunner }) =>
        new RemoteRunner({
          tree,
          loop: this.#loop,
          address: settings.temporal ?? "",
          env: temporalEnvOf(setup),
          files: {
            url: gitRemoteOf(setup) ?? "",
            env,
            async checkoutOf(agent, worktree) {
              await isolation.openWhole(agent, tree.signal);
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
