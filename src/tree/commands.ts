/** Shell commands that the runtime runs for an agent, such as a `check`, under that agent's permissions. */

import type { Settings } from "../config/settings.ts";
import type { Policy, Workspace } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import type { CommandOptions, Environment, Shell } from "../core/shell.ts";
import { describeCommand } from "../core/shell.ts";
import type { Agent } from "../core/state.ts";
import type { JobOutcome } from "../core/task.ts";
import type { Runtime } from "../session/runtime.ts";
import { authorize } from "./approvals.ts";

/** Otherwise only the last command counts, and `npm test | tail` always passes. */
const STRICT = "set -eo pipefail; ";
const BROKEN_PIPE = 141;

export interface CommandSpec {
  command: string;
  /** Names it in an approval request. A yes holds for repeats under that name until the agent's result. */
  purpose: string;
  signal: AbortSignal;
  workspace?: Workspace;
  env?: Environment;
  timeoutMs?: number;
  /** Gets the whole output. */
  file?: string;
  stdoutFile?: string;
  /** It has been approved, or the user's own config gave it. It is still sandboxed. */
  allowed?: boolean;
  isCheck?: boolean;
}

export async function runCommand(runtime: Runtime, agent: Agent, spec: CommandSpec): Promise<JobOutcome> {
  const { tree, shell, setup, isolation } = runtime;
  const { command, signal, env, isCheck, timeoutMs = setup.settings.toolTimeout * 1000 } = spec;
  if (!spec.workspace) await isolation.open(agent, signal);
  const { workspace = tree.workspaceOf(agent) } = spec;
  const call = { id: spec.purpose, tool: "bash", input: { command, env } };
  if (!spec.allowed) await authorize(tree, agent, call, { kind: "shell", command }, signal);
  const result = await shell.run(STRICT + command, {
    workspace,
    env,
    timeoutMs,
    signal,
    isCheck,
    stdoutFile: spec.stdoutFile,
    mode: tree.modeOf(agent),
    file: spec.file ?? tree.tasks.fileOf(newId("c", setup.random)),
    authorize: async (access, asking) => void (await authorize(tree, agent, call, access, asking)),
  });
  signal.throwIfAborted();
  if (result.exitCode === BROKEN_PIPE) {
    result.blocked.push("A reader such as head left a pipe early. sed -n 1,10p reads to the end.");
  }
  return describeCommand(result, timeoutMs);
}

/** For a command outside any session, where nobody can be asked. */
export async function runUnattended(
  { shell, policy, settings }: { shell: Shell; policy: Policy; settings: Settings },
  { command, ...options }: Pick<CommandOptions, "workspace" | "signal" | "file" | "isCheck"> & { command: string },
): Promise<JobOutcome> {
  const [mode, timeoutMs] = [settings.permissions, settings.toolTimeout * 1000];
  const result = await shell.run(STRICT + command, {
    ...options,
    mode,
    timeoutMs,
    async authorize(access) {
      const ruling = await policy.rule("bash", access, { mode, workspace: options.workspace, granted: [] });
      if (ruling.verdict !== "allow") throw new Refusal(ruling.reason);
    },
  });
  return describeCommand(result, timeoutMs);
}
