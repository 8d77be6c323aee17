/** Shell commands that the runtime runs for an agent, such as a `check`, under that agent's permissions. */
import type { Workspace } from "../core/authority.ts";
import { newId } from "../core/ids.ts";
import type { Environment } from "../core/shell.ts";
import { describeCommand } from "../core/shell.ts";
import type { Agent } from "../core/state.ts";
import type { JobOutcome } from "../core/task.ts";
import { authorize } from "../tree/approvals.ts";
import type { Runtime } from "./runtime.ts";

/** Otherwise only the last command counts, and `npm test | tail` always passes. */
export const STRICT = "set -eo pipefail; ";
const BROKEN_PIPE = 141;

export interface Command {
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
}

export async function runCommand({ tree, shell, setup }: Runtime, agent: Agent, spec: Command): Promise<JobOutcome> {
  const {
    command,
    signal,
    env,
    workspace = tree.workspaceOf(agent),
    timeoutMs = setup.settings.toolTimeout * 1000,
  } = spec;
  const call = { id: spec.purpose, tool: "bash", input: { command, env } };
  if (!spec.allowed) await authorize(tree, agent, call, { kind: "shell", command }, signal);
  const result = await shell.run(STRICT + command, {
    workspace,
    env,
    timeoutMs,
    signal,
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

/** What the agent's `check` printed, if it fails. */
export async function runCheck(runtime: Runtime, agent: Agent, signal: AbortSignal): Promise<string | undefined> {
  const { check, check_env: env } = agent.spec;
  if (!check) return undefined;
  // An answer holds until the agent's result, and one that has finished gets no other.
  const purpose = agent.debt ? "check" : newId("c", runtime.setup.random);
  const { failed, text } = await runCommand(runtime, agent, { command: check, purpose, env, signal });
  return failed ? text : undefined;
}

export function checkFailure({ spec }: Agent, output: string) {
  const problem = `The check \`${spec.check}\` failed:\n${output}`;
  return { outcome: "check_failed", problem, feedback: `${problem}\nFix the cause, then answer again.` } as const;
}
