/** The root is an agent like any other. Only its model and tools come from the session's settings. */
import type { Persona } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import { HOST, ROOT } from "../core/paths.ts";
import { findRole } from "../roles/listing.ts";
import { ratesOf } from "../tree/budget.ts";
import type { Runtime } from "./runtime.ts";
import type { Setup } from "./setup.ts";

export function addRoot(runtime: Runtime): void {
  const { tree, setup } = runtime;
  const role = findRole(setup.roles, setup.settings.role);
  const spec = {
    ...{ id: newId("a", setup.random), owner: HOST, ...personaOf(runtime, role.name) },
    ...{
      permissions: role.permissions,
      max_steps: role.maxSteps,
      server_tools: role.mcpServers && (role.tools ?? ["*"]),
    },
  };
  tree.record(ROOT, { type: "spawned", spec });
}

/** A reopened session keeps its prompt, and so its cache, unless it now has another model, effort or set of tools. */
export function refreshRoot(runtime: Runtime): void {
  const { tree, setup, toolbox, prompts } = runtime;
  const { spec } = tree.registry.root;
  const role = findRole(setup.roles, spec.role);
  const names = (tools: { name: string }[]) => tools.map(({ name }) => name).join();
  const hasSameTools = spec.server_tools || names(toolbox.select(role)) === names(prompts.at(spec.prompt).tools);
  const persona = personaOf(runtime, role.name, hasSameTools ? spec.prompt : undefined);
  const isSame = hasSameTools && persona.model === spec.model && persona.reasoning === spec.reasoning;
  if (!isSame) tree.record(ROOT, { type: "epoch", persona });
}

/** What would otherwise fail only after the session is on disk. */
export async function checkRoot({ settings, roles, models }: Setup): Promise<void> {
  findRole(roles, settings.role);
  const model = models.get(models.mainId);
  if (settings.budgetUsd !== undefined) await ratesOf(model, 1, 1);
}

function personaOf({ setup, toolbox, prompts }: Runtime, roleName: string, prompt?: number): Persona {
  const { models, settings, roles } = setup;
  const role = findRole(roles, roleName);
  return {
    role: role.name,
    model: models.get(models.mainId).id,
    reasoning: settings.reasoningEffort ?? role.reasoningEffort,
    prompt: prompt ?? prompts.of(role, toolbox.select(role), { isRoot: true }),
  };
}
