import { Refusal } from "../../core/errors.ts";
import type { Role } from "../../core/role.ts";
import { matches } from "../../core/role.ts";
import { someOf } from "../../core/text.ts";
import type { Tool } from "../../core/tool.ts";

/** A role has these only if its list says so. */
const OPT_IN = ["spawn_agent", "followup_task", "interrupt_agent", "list_agents", "merge_agent", "run_workflow"];

/** All the tools of a session, in the fixed order in which prompts list them. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();

  add(tools: Tool[]): void {
    for (const tool of tools) {
      if (this.#tools.has(tool.name)) throw new Refusal(`Two tools are named ${tool.name}. Rename one.`);
      this.#tools.set(tool.name, tool);
    }
  }

  get(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** A role's tools, or those of a list that replaces the role's. */
  select(role: Role, replacement?: string[], extra: string[] = []): Tool[] {
    const names = [...this.#tools.keys()];
    if (replacement && !role.mcpServers) checkKnown(replacement, names);
    const wanted = [...(replacement ?? role.tools ?? names.filter((name) => !OPT_IN.includes(name))), ...extra];
    return [...this.#tools.values()].filter(({ name }) => matches(wanted, name) && !matches(role.withoutTools, name));
  }
}

export function checkKnown(patterns: string[], names: string[]): void {
  const unknown = patterns.find((pattern) => !names.some((name) => matches([pattern], name)));
  if (unknown !== undefined)
    throw new Refusal(`There is no tool ${JSON.stringify(unknown)}. Choose from: ${someOf(names, 60)}.`);
}
