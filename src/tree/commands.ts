/** Shell commands that Covey itself runs for an agent, such as a `check`, under that agent's permissions. */

import type { Settings } from "../config/settings.ts";
import type { Policy, Workspace } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { Resources } from "../core/resources.ts";
import type { CallRef } from "../core/runner.ts";
import type { CommandOptions, Environment, Shell } from "../core/shell.ts";
import { describeCommand } from "../core/shell.ts";
import type { Agent } from "../core/state.ts";
import type { JobOutcome } from "../core/task.ts";
import { readOutput } from "../workspace/output.ts";
import { authorize } from "./approvals.ts";
import { intercept } from "./intercept.ts";
import { screenOutput } from "./intercept-calls.ts";
import type { Uses } from "./kernel.ts";

/** Otherwise only the last command counts, and `npm test | tail` always passes. */
const STRICT = "set -eo pipefail; ";
const BROKEN_PIPE = 141;
const MOST_STDOUT_BYTES = 4 * 2 ** 20;

export interface CommandSpec {
  command: string;
  /** Names it in an approval request. A yes holds for repeats under that name until the agent's result. */
  purpose: string;
  signal: AbortSignal;
  workspace?: Workspace;
  env?: Environment;
  timeoutMs?: number;
  /** The outcome is to have `stdout`. */
  keepsStdout?: boolean;
  /** The user's own config gave it, so nobody is asked. It is still sandboxed. */
  isUsers?: boolean;
  isCheck?: boolean;
  /** Called once it is allowed. It starts when this resolves, and `held` is released when it ends. */
  beforeStart?(held: Resources): Promise<void>;
}

export interface CommandOutcome extends JobOutcome {
  /** Without stderr. Absent if it is too long, since half an output must not pass for the whole. */
  stdout?: string;
}

export type RunCommand = (agent: Agent, spec: CommandSpec) => Promise<CommandOutcome>;

type Deps = Uses<"tree" | "shell" | "setup">;

/** Extensions see it as a call of `bash`, or a check would be a model's way round their guards. */
export async function runCommand(deps: Deps, agent: Agent, spec: CommandSpec): Promise<CommandOutcome> {
  const { tree } = deps;
  const { purpose, signal } = spec;
  const call = { id: purpose, tool: "bash", input: { command: spec.command, env: spec.env } };
  if (spec.isUsers) return await execute(deps, agent, call, spec);

  const subject = { agent, signal, call: purpose, value: call.input, facts: { tool: call.tool } };
  const { value, ask } = await intercept(tree, "beforeToolCall", subject);
  const { command, env = spec.env } = value;
  if (typeof command !== "string") throw new Refusal("An extension changed this call, and left it with no command.");
  call.input = { command, env };
  await authorize(tree, agent, { ...call, ask }, { kind: "shell", command }, signal);
  const outcome = await execute(deps, agent, call, { ...spec, command, env });

  const screen = async (text: string) =>
    (await screenOutput(tree, agent, call, { text, failed: outcome.failed }, signal)).value;
  const shown = await screen(outcome.text);
  // The text is only an excerpt, so the whole of stdout is screened apart.
  const stdout = outcome.stdout === outcome.text ? shown : outcome.stdout ? await screen(outcome.stdout) : undefined;
  signal.throwIfAborted();
  // No change of its output makes a failed check pass.
  const failed = outcome.failed || shown.failed || stdout?.failed;
  return { failed, text: stdout?.failed ? stdout.text : shown.text, stdout: stdout?.text ?? outcome.stdout };
}

async function execute(
  { tree, shell, setup }: Deps,
  agent: Agent,
  call: CallRef,
  spec: CommandSpec,
): Promise<CommandOutcome> {
  const { command, signal, env, isCheck, timeoutMs = setup.settings.toolTimeout * 1000 } = spec;
  await using held = new Resources();
  await spec.beforeStart?.(held);
  if (!spec.workspace) await tree.openWorkspace(agent, signal);
  const newFile = () => tree.tasks.fileOf(newId("c", setup.random));
  const stdoutFile = spec.keepsStdout ? newFile() : undefined;
  const result = await shell.run(STRICT + command, {
    workspace: spec.workspace ?? tree.workspaceOf(agent),
    env,
    timeoutMs,
    signal,
    isCheck,
    stdoutFile,
    mode: tree.modeOf(agent),
    file: newFile(),
    authorize: async (access, asking) => void (await authorize(tree, agent, call, access, asking)),
  });
  signal.throwIfAborted();
  if (result.exitCode === BROKEN_PIPE) {
    result.blocked.push("A reader such as head left a pipe early. sed -n 1,10p reads to the end.");
  }
  const outcome = describeCommand(result, timeoutMs);
  if (!stdoutFile || outcome.failed) return outcome;
  const { text, skipped, remaining } = readOutput(stdoutFile, 0, MOST_STDOUT_BYTES);
  return { ...outcome, stdout: skipped || remaining ? undefined : text.trimEnd() };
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
