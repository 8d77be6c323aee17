/** Gives worktrees a session's settings and shell. */

import type { Setup } from "../../config/setup.ts";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { Shell } from "../../core/shell.ts";
import type { JobOutcome } from "../../core/task.ts";
import type { Worktrees } from "./worktrees.ts";

interface Deps {
  shell: Shell;
  isUnconfined(): boolean;
  /** Runs a command that the user's own config gave. */
  run(spec: { command: string; workspace: Workspace; signal: AbortSignal }): Promise<JobOutcome>;
}

export async function openWorktrees(
  { home, cwd, env, settings, sandboxDeny: deny }: Setup,
  { shell, isUnconfined, run }: Deps,
): Promise<Worktrees> {
  const { Worktrees } = await import("./worktrees.ts");
  const { worktreeSetup: command = "", worktreeCommand } = settings;
  async function setUp(workspace: Workspace, signal: AbortSignal): Promise<void> {
    const { failed, text } = await run({ command, workspace: { ...workspace, origin: cwd }, signal });
    if (failed) throw new Refusal(`The set-up command \`${command}\` failed:\n${text}`);
  }
  return new Worktrees({
    home,
    env,
    deny,
    createCommand: worktreeCommand,
    setup: command ? setUp : undefined,
    mount: shell.mount,
    isBusy: shell.isBusy,
    // The user's git filters may do what the session's commands may.
    filters: {
      unconfined: isUnconfined,
      async hidden() {
        const { deniedPaths } = await import("../../workspace/shell/sandbox/denied.ts");
        const { hiddenCredentials } = await import("../../workspace/shell/sandbox/credentials.ts");
        const { hidden } = await hiddenCredentials(env, settings.allow)({ root: cwd });
        return [home, ...hidden, ...(await deniedPaths(deny, { cwd, env }))];
      },
    },
  });
}
