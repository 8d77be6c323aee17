import { Refusal } from "../../core/errors.ts";
import { matches, type Role } from "../../core/role.ts";
import type { Agent } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import type { Tool } from "../../core/tool.ts";
import type { Extensions, KernelExtension } from "../extensions.ts";

/** All the tools of a session, in the fixed order in which prompts list them. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();
  readonly #extensions: Extensions;

  constructor(extensions: Extensions) {
    this.#extensions = extensions;
  }

  /** The user's come first. Among Covey's `own`, a later one replaces an earlier one of its name. */
  fill(users: Tool[], own: Tool[]): void {
    for (const tool of [...users, ...new Map(own.map((each) => [each.name, each])).values()]) {
      if (this.#tools.has(tool.name)) throw new Refusal(`Two tools are named ${tool.name}. Rename one.`);
      this.#tools.set(tool.name, tool);
    }
  }

  /** Also finds one that only this agent has. */
  toolOf(agent: Agent, name: string): Tool | undefined {
    return this.#extensions.first("toolOf", agent, name) ?? this.get(name);
  }

  requiredFor(agent: Parameters<Required<KernelExtension>["requiredTools"]>[0]): string[] {
    return this.#extensions.with("requiredTools").flatMap((extension) => extension.requiredTools(agent));
  }

  get names(): string[] {
    return [...this.#tools.keys()];
  }

  get(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** A role's tools, or those of a list that replaces the role's. */
  select(role: Role, replacement?: string[], extra: string[] = []): Tool[] {
    const { names } = this;
    if (replacement && !role.mcpServers) checkKnown(replacement, names);
    const wanted = [...(replacement ?? role.tools ?? names.filter((name) => !this.get(name)?.optIn)), ...extra];
    return [...this.#tools.values()].filter(({ name }) => matches(wanted, name) && !matches(role.withoutTools, name));
  }
}

export function checkKnown(patterns: string[], names: string[]): void {
  const unknown = patterns.find((pattern) => !names.some((name) => matches([pattern], name)));
  if (unknown !== undefined)
    throw new Refusal(`There is no tool ${JSON.stringify(unknown)}. Choose from: ${someOf(names, 60)}.`);
}
