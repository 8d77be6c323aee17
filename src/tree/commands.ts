/** Shell commands that Covey itself runs for an agent, such as a `check`, under that agent's permissions. */

import type { Settings } from "../config/settings.ts";
import type { Policy, Workspace } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { Resources } from "../core/resources.ts";
import type { CommandOptions, Environment, Shell } from "../core/shell.ts";
import { describeCommand } from "../core/shell.ts";
import type { Agent } from "../core/state.ts";
import type { JobOutcome } from "../core/task.ts";
import { authorize } from "./approvals.ts";
import { callInterceptorOf } from "./intercept.ts";
import type { Uses } from "./kernel.ts";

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
  /** The user's own config gave it, so nobody is asked. It is still sandboxed. */
  isUsers?: boolean;
  isCheck?: boolean;
  /** Called once it is allowed. It starts when this resolves, and `held` is released when it ends. */
  beforeStart?(held: Resources): Promise<void>;
}

export interface CommandOutcome extends JobOutcome {
  /** An extension changed the text, so the files with its output aren't to be passed on. */
  isChanged?: true;
}

export type RunCommand = (agent: Agent, spec: CommandSpec) => Promise<CommandOutcome>;

export async function runCommand(
  { tree, shell, setup }: Uses<"tree" | "shell" | "setup">,
  agent: Agent,
  spec: CommandSpec,
): Promise<CommandOutcome> {
  const { signal, env, isCheck, timeoutMs = setup.settings.toolTimeout * 1000 } = spec;
  // Otherwise a check would be a model's way round an extension that guards `bash`.
  const interceptor = spec.isUsers ? undefined : callInterceptorOf(tree, agent, false);
  const asked = { id: spec.purpose, tool: "bash", input: { command: spec.command, env } };
  const { value, ask } = (await interceptor?.before(asked, signal)) ?? { value: asked.input };
  const { command } = Object(value);
  if (typeof command !== "string") throw new Refusal("An extension changed this call, and left it with no command.");
  const call = { ...asked, input: { command, env } };
  if (!spec.isUsers) await authorize(tree, agent, { ...call, ask }, { kind: "shell", command }, signal);
  await using held = new Resources();
  await spec.beforeStart?.(held);
  if (!spec.workspace) await tree.openWorkspace(agent, signal);
  const { workspace = tree.workspaceOf(agent) } = spec;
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
  const outcome = describeCommand(result, timeoutMs);
  const shown = (await interceptor?.after?.(call, outcome, signal)) ?? outcome;
  // No extension can make a failed check pass.
  return { text: shown.text, failed: outcome.failed || shown.failed, ...(shown !== outcome && { isChanged: true }) };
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
