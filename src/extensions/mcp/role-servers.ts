/** A role's own MCP servers, which each of its agents has to itself. */

import { onAbort } from "../../core/abort.ts";
import { configIn } from "../../core/agent-config.ts";
import { matches } from "../../core/role.ts";
import type { Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import type { Tool } from "../../core/tool.ts";
import type { Uses } from "../../tree/kernel.ts";
import { schemaFor } from "../../tree/spawn/prompts.ts";
import { connectMcp, type McpConnection } from "./connect.ts";

type Deps = Uses<"tree" | "setup" | "prompts">;

export class RoleServers {
  readonly #deps: Deps;
  readonly #connections = new Map<string, McpConnection>();

  constructor(deps: Deps) {
    this.#deps = deps;
    const { tree } = deps;
    tree.feed.on("event", ({ type, agent }) => {
      if (type === "agent_result" && !tree.registry.find(agent).pending) this.#end(agent);
    });
    onAbort(tree.signal, () => {
      for (const path of this.#connections.keys()) this.#end(path);
    });
  }

  toolOf(agent: Agent, name: string): Tool | undefined {
    return this.#connections.get(agent.path)?.tools.find((tool) => tool.name === name);
  }

  /** After a handoff, replaces the old role's servers with the new role's. */
  async restart(turn: Turn): Promise<void> {
    this.#end(turn.agent.path);
    await this.start(turn);
  }

  /** Starts the role's servers and adds their tools to the prompt, since those are known only once they run. */
  async start(turn: Turn): Promise<void> {
    const { setup, prompts } = this.#deps;
    const { path, spec } = turn.agent;
    const role = spec.server_tools && setup.roles.find(({ name }) => name === spec.role);
    if (!role?.mcpServers || this.#connections.has(path)) return;
    await turn.openWorkspace?.({ whole: true });
    using _slot = await turn.slot();
    const connection = await connectMcp(role.mcpServers, {
      cwd: turn.workspace.root,
      env: setup.env,
      signal: turn.signal,
    });
    this.#connections.set(path, connection);
    if (connection.problems.length > 0) throw new Error(connection.problems.join("\n"));
    if (spec.fork?.turns === "all" && !turn.agent.handedOff) return;

    const own = connection.tools.filter(
      ({ name }) => matches(spec.server_tools, name) && !matches(role.withoutTools, name),
    );
    const { system, tools } = prompts.at(spec.prompt);
    const others = tools.filter(({ name }) => !own.some((tool) => tool.name === name));
    const hasThem = own.length === 0 || others.length < tools.length;
    if (turn.agent.begun && hasThem) return;
    const { terms } = spec;
    const shown = terms ? own.map((tool) => schemaFor(terms, tool)) : own;
    const prompt = prompts.store({ system, tools: [...others, ...shown] });
    turn.record({ type: "epoch", persona: { ...configIn(spec), prompt } });
  }

  #end(path: string): void {
    const connection = this.#connections.get(path);
    this.#connections.delete(path);
    if (connection) this.#deps.tree.track(Promise.resolve(connection[Symbol.asyncDispose]()));
  }
}
