/** The root is an agent like any other. Only its role, model and effort come from the session's settings. */

import { isDeepStrictEqual } from "node:util";
import type { Setup } from "../../config/setup.ts";
import { configIn } from "../../core/agent-config.ts";
import type { AgentConfig } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import { HOST, ROOT } from "../../core/paths.ts";
import type { Role } from "../../core/role.ts";
import { COORDINATOR } from "../../roles/builtin.ts";
import { findRole } from "../../roles/listing.ts";
import { ratesOf } from "../budget.ts";
import type { Uses } from "../kernel.ts";
import { type ConfigDeps, resolveRole } from "./config.ts";

export function addRoot(deps: ConfigDeps & Uses<"tree">, isOutside: boolean): void {
  const { tree, setup } = deps;
  const role = roleOf(setup);
  const spec = {
    id: newId("a", setup.random),
    owner: HOST,
    outside: isOutside || undefined,
    ...configOf(deps, role),
  };
  tree.record(ROOT, { type: "spawned", spec });
}

/** A reopened session keeps its prompt, and so its cache, unless its role or its tools have changed. */
export function refreshRoot(deps: ConfigDeps & Uses<"tree">): void {
  const { tree, setup, prompts } = deps;
  const { spec, handedOff } = tree.registry.root;
  const config = configOf(deps, handedOff ? findRole(setup.roles, spec.role) : roleOf(setup), handedOff && spec);
  const toolsOf = ({ prompt }: AgentConfig) =>
    prompts
      .at(prompt)
      .tools.map(({ name }) => name)
      .sort()
      .join();
  // The tools of a role's own servers are added later, so they can't be compared here.
  const keepsPrompt = config.role === spec.role && (spec.server_tools || toolsOf(config) === toolsOf(spec));
  const next = keepsPrompt ? { ...config, prompt: spec.prompt, terms: spec.terms } : config;
  if (!isDeepStrictEqual(configIn(next), configIn(spec))) tree.record(ROOT, { type: "epoch", persona: next });
}

/** Refuses a bad role, model or price before the session is created on disk. */
export async function checkRoot(setup: Setup): Promise<void> {
  const { settings, models } = setup;
  roleOf(setup);
  const model = models.get(models.mainId);
  if (settings.budgetUsd !== undefined) await ratesOf(model, 1, 1);
}

function roleOf({ settings, roles }: Setup): Role {
  return settings.coordinator ? COORDINATOR : findRole(roles, settings.role);
}

/** The session's model and effort override the role's. After a handoff they don't, and its narrowed mode lasts. */
function configOf(deps: ConfigDeps, role: Role, handedOff?: AgentConfig | false): AgentConfig {
  const { models, settings } = deps.setup;
  const { reasoningEffort } = settings;
  const model = models.get(models.mainId).id;
  const choices = handedOff ? { permissions: handedOff.permissions } : { model, reasoningEffort };
  return resolveRole(deps, role, { model, reasoning: reasoningEffort }, { ...choices, parent: undefined })();
}
