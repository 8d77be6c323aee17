/** A worker's wiring. It has settings, models, a shell and tools as a session does, and no tree or journal. */
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.ts";
import { SessionFolder } from "../journal/folder.ts";
import { markdownOf } from "../memory/facts.ts";
import { recall } from "../memory/recall.ts";
import { Checkouts } from "../runners/remote/checkouts.ts";
import { targetOf } from "../runners/remote/connection.ts";
import type { StepParts } from "../runners/remote/steps.ts";
import { type Polling, poll } from "../runners/remote/worker.ts";
import { createPolicy } from "../workspace/policy/policy.ts";
import { createShell } from "../workspace/shell/shell.ts";
import type { SessionOptions } from "./options.ts";
import { gather } from "./setup.ts";
import { temporalEnvOf } from "./temporal.ts";

export interface RunningWorker extends Polling {
  /** What it serves, for a person. */
  description: string;
  warnings: string[];
}

/** `tools` run on the worker. `bundle` saves building the workflow's code for each of several workers. */
export async function startWorker(options: SessionOptions, bundle?: { code: string }): Promise<RunningWorker> {
  const setup = await gather(options);
  const { settings, models, home, env, clock, secrets, tools } = setup;
  if (!settings.temporal) throw new Refusal("Name the Temporal server, as in --temporal localhost:7233.");
  // A worker with no key would take steps only to fail them.
  models.get(models.mainId);
  const target = await targetOf(settings.temporal, temporalEnvOf(setup));

  const shell = createShell({ env, hidden: [home], clock });
  const sandboxed = () => shell.sandboxed();
  const policy = createPolicy({ ...settings, sandboxed });
  mkdirSync(join(home, "workers"), { recursive: true, mode: 0o700 });
  const place = mkdtempSync(join(home, "workers", "w"));
  const folder = new SessionFolder(place, "all");
  mkdirSync(folder.outputs, { recursive: true });
  const release = async () => {
    await shell[Symbol.asyncDispose]();
    rmSync(place, { recursive: true, force: true });
  };
  const parts: StepParts = {
    ...{ shell, clock, secrets, folder, policy },
    ...{ limits: settings, mode: settings.permissions, maxRunning: settings.maxRunning },
    checkouts: new Checkouts(place, env, settings.gitRemote),
    policyOf: (terms) => createPolicy({ ...terms, sandboxed }),
    modelOf: (id) => models.get(id),
    findTool: (name) => tools.find((tool) => tool.name === name),
    recall: (replica) => markdownOf(recall(replica.eventsOf(replica.path)).filter(({ topic }) => topic !== "files")),
  };
  try {
    const { stopped, drain } = await poll(target, parts, bundle);
    const description = `the task queue "${target.taskQueue}" at ${target.address}, with ${settings.maxRunning} slots`;
    return { description, warnings: setup.warnings, drain, stopped: stopped.finally(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
