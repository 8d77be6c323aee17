/** A worker's wiring. It has settings, models, a shell and tools as a session does, and no tree or journal. */
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.ts";
import { describeCommand } from "../core/shell.ts";
import { isLocked, takeLock, waitForLock } from "../journal/lock.ts";
import { recap } from "../memory/recall.ts";
import type { StepParts } from "../runners/remote/activity.ts";
import { Checkouts } from "../runners/remote/checkouts.ts";
import { targetOf } from "../runners/remote/connection.ts";
import { type Polling, poll } from "../runners/remote/worker.ts";
import { createPolicy } from "../workspace/policy/policy.ts";
import { createShell } from "../workspace/shell/shell.ts";
import { STRICT } from "./commands.ts";
import { gitRemoteOf, temporalEnvOf } from "./features/temporal.ts";
import type { SessionOptions } from "./setup/options.ts";
import { gather } from "./setup/setup.ts";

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

  const shell = createShell({ env, hidden: [home], allow: settings.allow, deny: settings.deny, secrets, clock });
  const sandboxed = () => shell.sandboxed();
  const policy = createPolicy({ ...settings, home, sandboxed });
  const place = await claimFolder(join(home, "workers"));
  const release = async () => {
    using _place = place;
    await shell[Symbol.asyncDispose]();
  };
  const parts: StepParts = {
    shell,
    clock,
    secrets,
    policy,
    limits: settings,
    mode: settings.permissions,
    maxRunning: settings.maxRunning,
    checkouts: new Checkouts(place.path, env, gitRemoteOf(setup)),
    async setUp({ workspace, outputFile }, signal) {
      const { worktreeSetup: command, permissions: mode, toolTimeout } = settings;
      if (!command) return;
      const result = await shell.run(STRICT + command, {
        workspace,
        mode,
        signal,
        timeoutMs: toolTimeout * 1000,
        file: outputFile("setup"),
        async authorize(access) {
          const ruling = await policy.rule("bash", access, { mode, workspace, granted: [] });
          if (ruling.verdict !== "allow") throw new Refusal(ruling.reason);
        },
      });
      const { failed, text } = describeCommand(result, toolTimeout * 1000);
      if (failed) throw new Refusal(`The worker's set-up command failed:\n${text}`);
    },
    policyOf: (terms) => createPolicy({ ...terms, home, sandboxed }),
    modelOf: (id) => models.get(id),
    findTool: (name) => tools.find((tool) => tool.name === name),
    recap: (replica) => recap(replica.eventsOf(replica.path)),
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

/** A new folder for this worker. Those of workers that were killed are removed. */
async function claimFolder(parent: string): Promise<{ path: string } & Disposable> {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  using _alone = await waitForLock(`${parent}.lock`);
  const remove = (folder: string) => rmSync(folder, { recursive: true, force: true });
  for (const name of readdirSync(parent)) if (!isLocked(join(parent, name, "lock"))) remove(join(parent, name));
  const path = mkdtempSync(join(parent, "w"));
  const held = takeLock(join(path, "lock"));
  return {
    path,
    [Symbol.dispose]() {
      using _held = held;
      remove(path);
    },
  };
}
