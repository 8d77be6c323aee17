/** A shell node runs with the permissions of whoever started the workflow. */
import type { FilledCommand, NodeEnding } from "../unit.ts";
import { commitStart, completed, type RunContext, type RunningAttempt } from "./attempt.ts";

export async function runShellNode(
  context: RunContext,
  given: RunningAttempt,
  { command, env }: FilledCommand,
): Promise<NodeEnding> {
  const { tree, workflow, owner, runCommand, setup } = context;
  const { unit, controller } = given;
  const { signal } = controller;
  const { text, failed, stdout } = await runCommand(owner, {
    command,
    env,
    signal,
    // A warning on stderr must not become part of a value.
    keepsStdout: true,
    purpose: `${workflow.id} ${unit.name}`,
    timeoutMs: (unit.node.spec.timeout ?? setup.settings.toolTimeout) * 1000,
    // A node that waits for approval holds no slot, and has not begun.
    async beforeStart(held) {
      held.use(await tree.slots.acquire({ parent: owner, begun: true }, signal));
      await commitStart(context, given);
      signal.throwIfAborted();
    },
  });
  if (failed) return { status: "failed", text };
  return completed(unit, text, stdout, stdout);
}
