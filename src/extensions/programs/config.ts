/** The model and the tools of a child that another program runs, decided at its spawn. */

import type { Setup } from "../../config/setup.ts";
import { narrower } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { Model } from "../../core/model.ts";
import { matches, parseRunner, type Role, UNNAMED_MODEL } from "../../core/role.ts";
import type { SpawnParams } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { CODING_TOOLS } from "../../core/tool.ts";
import type { SpawnPlan } from "../../tree/extensions.ts";
import { refuseUnseenCalls } from "../../tree/intercept-calls.ts";
import type { Uses } from "../../tree/kernel.ts";
import { narrowest, resolveRole } from "../../tree/spawn/config.ts";
import { checkKnown } from "../../tree/spawn/toolbox.ts";
import type { ModelServer } from "./adapter.ts";
import { checkFit, executableOf, usesCoveyTools } from "./fit.ts";

type Deps = Uses<"tree" | "setup" | "toolbox" | "prompts">;

/** Undefined if the kernel's own config will do: the child runs in Covey's loop, and can inherit its model. */
export function configOf(deps: Deps, role: Role, parent: Agent, options: SpawnParams): SpawnPlan["config"] {
  const { setup, tree, toolbox } = deps;
  const required = toolbox.requiredFor(options);
  const name = role.runner ?? setup.settings.runner;
  const runner = parseRunner(name);
  // A parent's model may be one that only its own program knows.
  const isForeign = parent.spec.runner && parent.spec.runner !== name && !findModel(setup, parent.spec.model);
  const inherited = isForeign ? tree.registry.root.spec : parent.spec;
  if (runner.kind === "covey")
    return isForeign ? resolveRole(deps, role, inherited, { ...options, parent, required }) : undefined;

  const borrows = usesCoveyTools(runner);
  if (!borrows) refuseUnseenCalls(tree, runner.program);
  const tools = borrows ? undefined : abilitiesOf(role, options);
  const mode = narrower(tree.modeOf(parent), narrowest(role.permissions, options.permissions));
  checkFit(runner, { mode, tools, ask: setup.settings.ask, deny: setup.settings.deny });
  executableOf(runner, setup.env);

  // A role that names no runner chose its model with Covey's providers in mind.
  const wanted =
    options.model || (borrows ? role.model || inherited.model : role.runner && role.model) || UNNAMED_MODEL;
  const known = findModel(setup, wanted)?.model;
  if (setup.settings.budgetUsd !== undefined && !known?.price) {
    throw new Refusal(`--budget-usd can't bound ${runner.program}, whose model has no known price. Use --budget.`);
  }
  const choices = { ...options, parent, required, modelId: known?.id ?? wanted };
  const config = borrows
    ? resolveRole(deps, role, inherited, choices)
    : resolveRole(deps, role, { model: UNNAMED_MODEL }, { ...choices, tools: [] });
  return () => ({ ...config(), runner: name, tools });
}

/** What a program's own tools may do, by the names of Covey's. Undefined if the role allows everything. */
function abilitiesOf(role: Role, { tools, teammate, planRequired }: SpawnParams): string[] | undefined {
  if (teammate || planRequired || role.mcpServers) {
    const what = role.mcpServers ? "A role with MCP servers" : "A teammate";
    throw new Refusal(`${what} needs Covey's tools. Use a role with the runner covey or pi.`);
  }
  if (tools) checkKnown(tools, CODING_TOOLS);
  const wanted = tools ?? role.tools ?? ["*"];
  const kept = CODING_TOOLS.filter((name) => matches(wanted, name) && !matches(role.withoutTools, name));
  return wanted.includes("*") && kept.length === CODING_TOOLS.length ? undefined : kept;
}

/** Undefined for a model that only the program knows. */
export function findModel({ models }: Setup, name: string): { model: Model; server?: ModelServer } | undefined {
  try {
    if (name === UNNAMED_MODEL) return undefined;
    const [model, route] = [models.get(name), models.routeTo(name)];
    return { model, server: route && { ...model, ...route } };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
