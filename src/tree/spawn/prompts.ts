/** Builds each distinct prompt once, and stores it once. */

import { hash } from "node:crypto";
import type { Setup } from "../../config/setup.ts";
import { promptOf } from "../../core/agent-config.ts";
import type { Prompt, ToolSchema } from "../../core/model.ts";
import { ROOT } from "../../core/paths.ts";
import type { Role } from "../../core/role.ts";
import type { PromptSettings, Tool } from "../../core/tool.ts";
import type { Tree } from "../tree.ts";
import { systemPromptOf } from "./system-prompt.ts";

export class Prompts {
  readonly #tree: Tree;
  readonly #setup: Setup;
  readonly #built = new Map<string, number>();

  constructor(tree: Tree, setup: Setup) {
    this.#tree = tree;
    this.#setup = setup;
  }

  /** The number of the event that has the prompt. */
  of(role: Role, tools: Tool[], { isRoot, settings }: { isRoot: boolean; settings: PromptSettings }): number {
    const names = tools.map(({ name }) => name);
    const key = `${isRoot} ${settings.mode} ${settings.notified} ${names} ${role.name}`;
    const seq =
      this.#built.get(key) ??
      this.store({
        system: systemPromptOf(this.#setup, this.#tree.extensions, role, { isRoot, settings, tools: names }),
        tools: tools.map((tool) => schemaFor(settings, tool, names)),
      });
    this.#built.set(key, seq);
    return seq;
  }

  at(seq: number): Prompt {
    return promptOf(this.#tree.journal, { prompt: seq });
  }

  store({ system, tools }: Prompt): number {
    const body = {
      system,
      tools: tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
    };
    const digest = hash("sha256", JSON.stringify(body), "base64url");
    return (
      this.#tree.state.prompts.get(digest) ?? this.#tree.record(ROOT, { type: "prompt_stored", hash: digest, body }).seq
    );
  }
}

/** How a tool is shown to an agent that has these settings and the tools with these names. */
export function schemaFor(settings: PromptSettings, tool: Tool, names: string[] = []): ToolSchema {
  if (tool.describe) return { name: tool.name, ...tool.describe(settings, names) };
  const isRefused = settings.mode === "read-only" && (tool.effect === "write" || tool.effect === "merge");
  return isRefused ? { ...tool, description: "Refused, since you are read-only." } : tool;
}
