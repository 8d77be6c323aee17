/** Resolves a role into an agent's config. Spawns, the root and handoffs all come through here. */

import { isDeepStrictEqual } from "node:util";
import type { Setup } from "../../config/setup.ts";
import { configIn } from "../../core/agent-config.ts";
import { narrower, type PermissionMode } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentConfig } from "../../core/events.ts";
import { isProgram, type Role } from "../../core/role.ts";
import type { Turn } from "../../core/runner.ts";
import type { SpawnParams } from "../../core/spawn.ts";
import { type Agent, lineageOf } from "../../core/state.ts";
import type { PromptSettings } from "../../core/tool.ts";
import { COORDINATOR } from "../../roles/builtin.ts";
import { findRole } from "../../roles/listing.ts";
import type { Uses } from "../kernel.ts";

export type ConfigDeps = Uses<"setup" | "toolbox" | "prompts">;

interface RoleOverrides extends Pick<SpawnParams, "model" | "reasoningEffort" | "tools" | "permissions"> {
  parent: Agent | undefined;
  /** For an agent that another program runs: its model, which Covey needn't know. */
  modelId?: string;
  /** Patterns of tools that it has whatever its role. */
  required?: string[];
}

/** Throws at once on a bad choice. Only the returned function stores the prompt, so a failed spawn stores none. */
export function resolveRole(
  { setup, toolbox, prompts }: ConfigDeps,
  role: Role,
  inherited: Pick<AgentConfig, "model" | "reasoning">,
  { parent, modelId, ...choices }: RoleOverrides,
): () => AgentConfig {
  if (!modelId && isProgram(role.runner)) {
    throw new Refusal(`The role ${role.name} has the runner ${role.runner}, so only a new child can have it.`);
  }
  const model = modelId ?? setup.models.get(choices.model || role.model || inherited.model).id;
  // Another model may not know the inherited effort.
  const usual = model === inherited.model ? inherited.reasoning : undefined;
  const tools = toolbox.select(role, choices.tools, choices.required);
  const permissions = narrowest(role.permissions, choices.permissions);
  const settings = promptSettingsOf(setup, parent, permissions);
  return () => ({
    role: role.name,
    model,
    reasoning: choices.reasoningEffort ?? role.reasoningEffort ?? usual,
    prompt: prompts.of(role, tools, { isRoot: !parent, settings }),
    permissions,
    terms: settings,
    max_steps: role.maxSteps,
    reviewer: role.reviewer,
    server_tools: role.mcpServers && (choices.tools ?? role.tools ?? ["*"]),
  });
}

/** A handoff can't widen the agent's mode. */
export function configAfterHandoff(deps: ConfigDeps, { spec, parent }: Agent, roleName: string): AgentConfig {
  const choices = { parent, permissions: spec.permissions, required: deps.toolbox.requiredFor(spec) };
  return resolveRole(deps, findRole(deps.setup.roles, roleName), spec, choices)();
}

/** Ignores `maxMode`, which can change in mid-turn. The extension that sets it tells the agent. */
function promptSettingsOf(
  { settings }: Setup,
  parent: Agent | undefined,
  own: PermissionMode | undefined,
): PromptSettings {
  const above = parent ? lineageOf(parent) : [];
  const mode = above.reduce((mode, { spec }) => narrower(mode, spec.permissions), narrower(settings.permissions, own));
  return { mode, notified: settings.delivery === "push" };
}

/** Rewrites the prompt of an agent whose session was resumed with another mode or delivery. */
export function refreshPrompt({ setup, toolbox, prompts }: ConfigDeps, turn: Turn): void {
  const { spec } = turn.agent;
  // An exact fork has its parent's prompt.
  const author = lineageOf(turn.agent).find((each) => each.spec.fork?.turns !== "all" || each.handedOff) ?? turn.agent;
  const settings = promptSettingsOf(setup, author.parent, author.spec.permissions);
  // A turn that is still running in another process couldn't pick up the new prompt.
  if (turn.pending.detached || !spec.terms || isDeepStrictEqual(spec.terms, settings)) return;
  const role = [...setup.roles, COORDINATOR].find(({ name }) => name === spec.role);
  // The tools of a role's own servers are not in the toolbox. They are added again when those start, but not for a fork.
  if (!role || (spec.server_tools && author !== turn.agent)) return;
  const tools = prompts.at(spec.prompt).tools.flatMap(({ name }) => toolbox.get(name) ?? []);
  const prompt = prompts.of(role, tools, { isRoot: !author.parent, settings });
  if (prompt !== spec.prompt) turn.record({ type: "epoch", persona: { ...configIn(spec), prompt, terms: settings } });
}

export function narrowest(a?: PermissionMode, b?: PermissionMode): PermissionMode | undefined {
  return a ? narrower(a, b) : b;
}
