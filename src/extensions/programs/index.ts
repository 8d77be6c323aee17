/** Children that another program runs: Pi, Codex or an ACP agent. */

import { parseRunner } from "../../core/role.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import type { Agent } from "../../core/state.ts";
import type { KernelExtension } from "../../tree/extensions.ts";
import { refuseUnseenCalls } from "../../tree/intercept-calls.ts";
import type { Uses } from "../../tree/kernel.ts";
import { configOf } from "./config.ts";
import { usesCoveyTools } from "./fit.ts";

export function programs(deps: Uses<"tree" | "setup" | "shell" | "toolbox" | "prompts">): KernelExtension {
  const { tree } = deps;
  let driver: Promise<Runner> | undefined;

  async function run(turn: Turn) {
    // The session may have been resumed with more extensions.
    if (hasOwnTools(turn.agent)) refuseUnseenCalls(tree, "another program");
    await turn.openWorkspace?.({ whole: true });
    driver ??= import("./driver.ts").then(({ Driver }) => new Driver(deps));
    const work = driver.then((loaded) => loaded.run(turn));
    tree.track(work);
    return await work;
  }

  return {
    name: "programs",
    planSpawn: ({ origin, role, options }) => role && { config: configOf(deps, role, origin.parent, options) },
    runnerFor: ({ spec }) => (spec.runner ? { run } : undefined),
    hasOwnTools,
  };
}

function hasOwnTools({ spec }: Agent): boolean {
  return spec.runner !== undefined && !usesCoveyTools(parseRunner(spec.runner));
}
