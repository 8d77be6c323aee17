/** Children that another program runs: Pi, Codex or an ACP agent. */

import { join } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { narrower } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { matches, parseRunner, type Role, UNNAMED_MODEL } from "../../core/role.ts";
import type { Runner } from "../../core/runner.ts";
import type { SpawnParams } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { CODING_TOOLS } from "../../core/tool.ts";
import type { KernelExtension, SpawnPlan } from "../../tree/extensions.ts";
import { refuseUnseenCalls } from "../../tree/intercept.ts";
import type { Uses } from "../../tree/kernel.ts";
import { narrowest, resolveRole } from "../../tree/spawn/config.ts";
import { checkKnown } from "../../tree/spawn/toolbox.ts";
import type { DriverParts } from "./driver.ts";
import { borrowsTools, checkFit, fileOf } from "./fit.ts";

type Parts = Uses<"tree" | "setup" | "shell" | "toolbox" | "prompts">;

export function programs(parts: Parts): KernelExtension {
  const runner = programRunner(parts);
  return {
    name: "programs",
    planSpawn: ({ origin, role, options }) => role && { config: configOf(parts, role, origin.parent, options) },
    runnerFor: ({ spec }) => (spec.runner ? runner : undefined),
    hasOwnTools,
  };
}

function hasOwnTools({ spec }: Agent): boolean {
  return spec.runner !== undefined && !borrowsTools(parseRunner(spec.runner));
}

/** Undefined where no other program is concerned. */
function configOf(parts: Parts, role: Role, parent: Agent, options: SpawnParams): SpawnPlan["config"] {
  const { setup, tree, toolbox } = parts;
  const required = toolbox.requiredFor(options);
  const name = role.runner ?? setup.settings.runner;
  const runner = parseRunner(name);
  // A parent's model may be one that only its own program knows.
  const isForeign = parent.spec.runner && parent.spec.runner !== name && !reach(setup, parent.spec.model);
  const inherited = isForeign ? tree.registry.root.spec : parent.spec;
  if (runner.kind === "covey")
    return isForeign ? resolveRole(parts, role, inherited, { ...options, parent, required }) : undefined;

  const borrows = borrowsTools(runner);
  if (!borrows) refuseUnseenCalls(tree, runner.program);
  const tools = borrows ? undefined : abilitiesOf(role, options);
  const mode = narrower(tree.modeOf(parent), narrowest(role.permissions, options.permissions));
  checkFit(runner, { mode, tools, deny: setup.settings.deny });
  fileOf(runner, setup.env);

  // A role that names no runner chose its model with Covey's providers in mind.
  const wanted =
    options.model || (borrows ? role.model || inherited.model : role.runner && role.model) || UNNAMED_MODEL;
  const known = reach(setup, wanted)?.model;
  if (setup.settings.budgetUsd !== undefined && !known?.price) {
    throw new Refusal(`--budget-usd can't bound ${runner.program}, whose model has no known price. Use --budget.`);
  }
  const choices = { ...options, parent, required, modelId: known?.id ?? wanted };
  const config = borrows
    ? resolveRole(parts, role, inherited, choices)
    : resolveRole(parts, role, { model: UNNAMED_MODEL }, { ...choices, tools: [] });
  return () => ({ ...config(), runner: name, tools });
}

/** What a program's own tools may do. Nothing, where the role takes none of it away. */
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

function reach({ models }: Setup, name: string): ReturnType<DriverParts["reach"]> {
  try {
    if (name === UNNAMED_MODEL) return undefined;
    const [model, route] = [models.get(name), models.routeTo(name)];
    return { model, server: route && { ...model, ...route } };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Loads the driver with the first agent that needs it. */
function programRunner({ setup, shell, tree, toolbox }: Parts): Runner {
  let driver: Promise<Runner> | undefined;
  const { env, home, clock, settings: limits } = setup;
  const parts: DriverParts = {
    env,
    home,
    clock,
    limits,
    shell,
    toolOf: (agent, name) => toolbox.toolOf(agent, name),
    folder: join(tree.deps.folder.path, "runners"),
    reach: (id) => reach(setup, id),
  };
  return {
    async run(turn) {
      // The session may have been resumed with more extensions.
      if (hasOwnTools(turn.agent)) refuseUnseenCalls(tree, "another program");
      await turn.openWorkspace?.({ whole: true });
      driver ??= import("./driver.ts").then(({ Driver }) => new Driver(parts));
      const work = driver.then((loaded) => loaded.run(turn));
      tree.track(work);
      return await work;
    },
  };
}
