/** Children that another program runs: how they are cast, and the driver that they share. */

import { join } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { narrower } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentConfig, AgentSpec } from "../../core/events.ts";
import type { Ending } from "../../core/result.ts";
import { isProgram, matches, OWN_MODEL, parseRunner, type Role } from "../../core/role.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { SpawnOptions } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { CODING_TOOLS } from "../../core/tool.ts";
import type { Runtime } from "../../session/runtime.ts";
import { narrowest, resolveRole } from "../../tree/spawn/config.ts";
import { checkKnown } from "../../tree/spawn/toolbox.ts";
import type { DriverParts } from "./driver.ts";
import { borrowsTools, checkFit, fileOf } from "./fit.ts";

/** Like `cast`, for a child on any runner. */
export function castChild(
  runtime: Runtime,
  role: Role,
  parent: Agent,
  options: SpawnOptions,
): () => AgentConfig & Pick<AgentSpec, "runner" | "tools"> {
  const { setup, tree } = runtime;
  const name = role.runner ?? setup.settings.runner;
  const runner = parseRunner(name);
  // A parent's model may be one that only its own program knows.
  const isForeign = parent.spec.runner && parent.spec.runner !== name && !reach(setup, parent.spec.model);
  const inherited = isForeign ? tree.registry.root.spec : parent.spec;
  if (runner.kind === "covey") return resolveRole(runtime, role, inherited, { ...options, parent });

  const borrows = borrowsTools(runner);
  const tools = borrows ? undefined : abilitiesOf(role, options);
  const mode = narrower(tree.modeOf(parent), narrowest(role.permissions, options.permissions));
  checkFit(runner, { mode, tools, deny: setup.settings.deny });
  fileOf(runner, setup.env);

  // A role that names no runner chose its model with Covey's providers in mind.
  const wanted = options.model || (borrows ? role.model || inherited.model : role.runner && role.model) || OWN_MODEL;
  const known = reach(setup, wanted)?.model;
  if (setup.settings.budgetUsd !== undefined && !known?.price) {
    throw new Refusal(`--budget-usd can't bound ${runner.program}, whose model has no known price. Use --budget.`);
  }
  const choices = { ...options, parent, modelId: known?.id ?? wanted };
  const persona = borrows
    ? resolveRole(runtime, role, inherited, choices)
    : resolveRole(runtime, role, { model: OWN_MODEL }, { ...choices, tools: [] });
  return () => ({ ...persona(), runner: name, tools });
}

/** Its agents may name a model that only their program knows. */
export function hasOwnModels(role: Role | undefined, settings: Setup["settings"]): boolean {
  return isProgram(role?.runner ?? settings.runner);
}

/** What a program's own tools may do. Nothing, where the role takes none of it away. */
function abilitiesOf(role: Role, { tools, teammate }: SpawnOptions): string[] | undefined {
  if (teammate || role.mcpServers) {
    const what = teammate ? "A teammate" : "A role with MCP servers";
    throw new Refusal(`${what} needs Covey's tools. Use a role with the runner covey or pi.`);
  }
  if (tools) checkKnown(tools, CODING_TOOLS);
  const wanted = tools ?? role.tools ?? ["*"];
  const kept = CODING_TOOLS.filter((name) => matches(wanted, name) && !matches(role.withoutTools, name));
  return wanted.includes("*") && kept.length === CODING_TOOLS.length ? undefined : kept;
}

function reach({ models }: Setup, name: string): ReturnType<DriverParts["reach"]> {
  try {
    if (name === OWN_MODEL) return undefined;
    const [model, route] = [models.get(name), models.routeTo(name)];
    return { model, server: route && { ...model, ...route } };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Loads the driver with the first agent that needs it. */
export function programRunner({ setup, shell, tree }: Runtime, toolOf: DriverParts["toolOf"]): Runner {
  let driver: Promise<Runner> | undefined;
  const { env, home, clock, settings: limits } = setup;
  const parts: DriverParts = {
    env,
    home,
    clock,
    limits,
    shell,
    toolOf,
    folder: join(tree.parts.folder.path, "runners"),
    reach: (id) => reach(setup, id),
  };
  return {
    run(turn: Turn): Promise<Ending> {
      driver ??= import("./driver.ts").then(({ Driver }) => new Driver(parts));
      const work = driver.then((loaded) => loaded.run(turn));
      tree.track(work);
      return work;
    },
  };
}
