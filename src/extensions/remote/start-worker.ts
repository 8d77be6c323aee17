/** A worker's wiring. It has settings, models, a shell and tools as a session does, and no tree or journal. */
import { join } from "node:path";
import type { SessionOptions } from "../../config/options.ts";
import { loadSetup } from "../../config/setup.ts";
import { openShell } from "../../config/shell.ts";
import { Refusal } from "../../core/errors.ts";
import { claimFolder } from "../../journal/lock.ts";
import { runUnattended } from "../../tree/commands.ts";
import { createPolicy } from "../../workspace/policy/policy.ts";
import { removeFolder } from "../../workspace/shell/remove.ts";
import { recap } from "../memory/recall.ts";
import type { StepDeps } from "./activity.ts";
import { targetOf } from "./connection.ts";
import { WorkerFolders } from "./folders.ts";
import { gitRemoteOf } from "./mirror.ts";
import { type Polling, poll } from "./worker.ts";

export interface RunningWorker extends Polling {
  /** What it serves, for a person. */
  description: string;
  warnings: string[];
}

/** `tools` run on the worker. `bundle` saves building the workflow's code for each of several workers. */
export async function startWorker(options: SessionOptions, bundle?: { code: string }): Promise<RunningWorker> {
  const setup = await loadSetup(options);
  const { settings, models, home, env, clock, secrets, tools } = setup;
  if (!settings.temporal) throw new Refusal("Name the Temporal server, as in --temporal localhost:7233.");
  for (const { name } of setup.extensions)
    setup.warnings.push(`A worker runs no hooks, so it has only the tools of the extension ${name}.`);
  // A worker with no key would take steps only to fail them.
  models.get(models.mainId);
  const target = await targetOf(setup);

  const { shell, policy } = openShell(setup);
  const place = await claimFolder(join(home, "workers"), removeFolder);
  const release = async () => {
    await using _place = place;
    await shell[Symbol.asyncDispose]();
  };
  const deps: StepDeps = {
    shell,
    clock,
    secrets,
    policy,
    limits: settings,
    mode: settings.permissions,
    maxRunning: settings.maxRunning,
    folders: new WorkerFolders(place.path, env, gitRemoteOf(setup)),
    async setUp({ workspace, outputFile }, signal) {
      const command = settings.worktreeSetup;
      if (!command) return;
      const spec = { command, workspace, signal, file: outputFile("setup") };
      const { failed, text } = await runUnattended({ shell, policy, settings }, spec);
      if (failed) throw new Refusal(`The worker's set-up command failed:\n${text}`);
    },
    policyOf: (terms) => createPolicy({ ...terms, home, sandboxed: () => shell.sandboxed() }),
    modelOf: (id) => models.get(id),
    findTool: (name) => tools.find((tool) => tool.name === name),
    recap: (replica) => recap(replica.eventsOf(replica.path)),
  };
  try {
    const { stopped, drain } = await poll(target, deps, bundle);
    const description = `the task queue "${target.taskQueue}" at ${target.address}, with ${settings.maxRunning} slots`;
    return { description, warnings: setup.warnings, drain, stopped: stopped.finally(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
