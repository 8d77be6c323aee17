import { join } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { openShell } from "../../config/shell.ts";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { runUnattended } from "../../tree/commands.ts";
import { temporaryFolder } from "../../workspace/git/paths.ts";
import { openWorktrees } from "./open.ts";

/** Runs a check as a child's would run, in a scratch worktree of the present files. Gives what it printed, if it fails. */
export async function tryCheck(setup: Setup, command: string): Promise<string | undefined> {
  const { cwd, settings } = setup;
  if (settings.worktreeCommand)
    throw new Refusal("Covey can't remove what --worktree-command makes, so it makes none to try.");
  using outputs = temporaryFolder();
  const { shell, policy } = openShell(setup);
  await using _shell = shell;
  const file = join(outputs.folder, "output");
  const run = (spec: { command: string; workspace: Workspace; signal: AbortSignal; isCheck?: boolean }) =>
    runUnattended({ shell, policy, settings }, { ...spec, file });
  const standalone = settings.permissions === "full";
  await using worktrees = await openWorktrees(setup, { shell, isUnconfined: () => standalone, run });
  return await worktrees.checker.tryCheck(
    { root: cwd, readable: [], writable: [] },
    async (workspace, signal) => {
      const { failed, text } = await run({ command, workspace: { ...workspace, origin: cwd }, signal, isCheck: true });
      return failed ? text : undefined;
    },
    { standalone, signal: new AbortController().signal },
  );
}
