/** From a role to what an agent's requests are made of. Spawns, the root and handoffs all come through here. */

import { narrower, type PermissionMode } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { Persona } from "../../core/events.ts";
import { isProgram, type Role } from "../../core/role.ts";
import type { SpawnOptions } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { findRole } from "../../roles/listing.ts";
import type { Runtime } from "../runtime.ts";

/** A teammate needs these whatever its role. */
const TEAM_TOOLS = ["send_message", "board_*"];

type Choices = Pick<SpawnOptions, "model" | "reasoningEffort" | "tools" | "permissions" | "teammate">;

/** Checks all at once. The prompt is stored only when the result is called, so a spawn that fails stores none. */
export function cast(
  { setup, toolbox, prompts }: Runtime,
  role: Role,
  inherited: Pick<Persona, "model" | "reasoning">,
  { isRoot = false, modelId, ...choices }: Choices & { isRoot?: boolean; modelId?: string },
): () => Persona {
  // `modelId` comes with another runner, whose model Covey needn't know. Any other agent here runs on the loop.
  if (!modelId && isProgram(role.runner)) {
    throw new Refusal(`The role ${role.name} has the runner ${role.runner}, so only a new child can have it.`);
  }
  const model = modelId ?? setup.models.get(choices.model || role.model || inherited.model).id;
  // Another model may not know the inherited effort.
  const usual = model === inherited.model ? inherited.reasoning : undefined;
  const tools = toolbox.select(role, choices.tools, choices.teammate ? TEAM_TOOLS : []);
  return () => ({
    role: role.name,
    model,
    reasoning: choices.reasoningEffort ?? role.reasoningEffort ?? usual,
    prompt: prompts.of(role, tools, { isRoot }),
    permissions: narrowest(role.permissions, choices.permissions),
    max_steps: role.maxSteps,
    reviewer: role.reviewer,
    server_tools: role.mcpServers && (choices.tools ?? role.tools ?? ["*"]),
  });
}

/** A handoff can't widen the agent's mode. */
export function handedOver(runtime: Runtime, { spec, parent }: Agent, roleName: string): Persona {
  const choices = { isRoot: !parent, permissions: spec.permissions, teammate: spec.teammate !== undefined };
  return cast(runtime, findRole(runtime.setup.roles, roleName), spec, choices)();
}

export function personaIn(spec: Persona): Persona {
  const { role, model, reasoning, prompt, permissions, max_steps, reviewer, server_tools } = spec;
  return { role, model, reasoning, prompt, permissions, max_steps, reviewer, server_tools };
}

export function narrowest(a?: PermissionMode, b?: PermissionMode): PermissionMode | undefined {
  return a ? narrower(a, b) : b;
}
