import { exec } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { promisify } from "node:util";
import type { Workspace } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import type { CustomWorktree } from "./worktree.ts";

/** Has the user's command make a workspace at `folder`. Values reach it as variables, so none is read as shell. */
export async function createCustom(
  command: string,
  { parent, name, folder, env }: { parent: Workspace; name: string; folder: string; env: Environment },
  signal: AbortSignal,
): Promise<CustomWorktree> {
  const variables = { COVEY_PARENT: parent.root, COVEY_WORKTREE: folder, COVEY_NAME: name };
  const running = promisify(exec)(command, {
    cwd: parent.root,
    env: { ...env, ...variables },
    signal,
    maxBuffer: 2 ** 26,
  });
  running.child.stdin?.end();
  await running.catch(({ code, stderr }) => {
    throw new Refusal(`Its command failed (${code}): ${String(stderr).trim().slice(-2000)}`);
  });
  if (!existsSync(folder)) throw new Refusal("Its command made no folder at $COVEY_WORKTREE.");
  const root = realpathSync(folder);
  return { kind: "custom", folder: root, workspace: { root, readable: parent.readable, writable: [] } };
}
