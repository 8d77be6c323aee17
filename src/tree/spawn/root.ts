/** The root is an agent like any other. Only its role, model and effort come from the session's settings. */

import type { Setup } from "../../config/setup.ts";
import type { AgentConfig } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import { HOST, ROOT } from "../../core/paths.ts";
import type { Role } from "../../core/role.ts";
import { COORDINATOR } from "../../roles/builtin.ts";
import { findRole } from "../../roles/listing.ts";
import type { Runtime } from "../../session/runtime.ts";
import { ratesOf } from "../budget.ts";
import { resolveRole } from "./config.ts";

const TERMS = ["model", "reasoning", "permissions", "max_steps", "reviewer"] as const;

export function addRoot(runtime: Runtime): void {
  const { tree, setup } = runtime;
  const role = roleOf(setup);
  const spec = {
    id: newId("a", setup.random),
    owner: HOST,
    outside: runtime.outside && true,
    ...personaOf(runtime, role),
  };
  tree.record(ROOT, { type: "spawned", spec });
}

/** A reopened session keeps its prompt, and so its cache, unless its role or its tools have changed. */
export function refreshRoot(runtime: Runtime): void {
  const { tree, setup, prompts } = runtime;
  const { spec, handedOff } = tree.registry.root;
  const persona = personaOf(runtime, handedOff ? findRole(setup.roles, spec.role) : roleOf(setup), handedOff && spec);
  const toolsOf = ({ prompt }: AgentConfig) =>
    prompts
      .at(prompt)
      .tools.map(({ name }) => name)
      .join();
  // The tools of a role's own servers are added later, so they can't be compared here.
  const keepsPrompt = persona.role === spec.role && (spec.server_tools || toolsOf(persona) === toolsOf(spec));
  if (keepsPrompt && TERMS.every((term) => persona[term] === spec[term])) return;
  tree.record(ROOT, {
    type: "epoch",
    persona: keepsPrompt ? { ...persona, prompt: spec.prompt, terms: spec.terms } : persona,
  });
}

/** What would otherwise fail only after the session is on disk. */
export async function checkRoot(setup: Setup): Promise<void> {
  const { settings, models } = setup;
  roleOf(setup);
  const model = models.get(models.mainId);
  if (settings.budgetUsd !== undefined) await ratesOf(model, 1, 1);
}

function roleOf({ settings, roles }: Setup): Role {
  return settings.coordinator ? COORDINATOR : findRole(roles, settings.role);
}

/** The settings overrule the role, unless the role took over by a handoff, whose narrower mode then lasts. */
function personaOf(runtime: Runtime, role: Role, handedOff?: AgentConfig | false): AgentConfig {
  const { models, settings } = runtime.setup;
  const { reasoningEffort } = settings;
  const model = models.get(models.mainId).id;
  const choices = handedOff ? { permissions: handedOff.permissions } : { model, reasoningEffort };
  return resolveRole(runtime, role, { model, reasoning: reasoningEffort }, { ...choices, parent: undefined })();
}
