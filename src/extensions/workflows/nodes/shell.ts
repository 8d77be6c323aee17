/** A shell node runs with the permissions of whoever started the workflow. */
import { newId } from "../../../core/ids.ts";
import { readOutput } from "../../../workspace/output.ts";
import type { FilledCommand, NodeEnding } from "../unit.ts";
import { commitStart, completed, type RunContext, type RunningAttempt } from "./attempt.ts";

const MOST_OUTPUT_BYTES = 4 * 2 ** 20;

export async function runShellNode(
  context: RunContext,
  given: RunningAttempt,
  { command, env }: FilledCommand,
): Promise<NodeEnding> {
  const { tree, workflow, owner, runCommand, setup } = context;
  const { unit, controller } = given;
  const { signal } = controller;
  // A warning on stderr must not become part of a value.
  const stdoutFile = tree.tasks.fileOf(newId("c", tree.deps.random));
  const { text, failed, isChanged } = await runCommand(owner, {
    command,
    env,
    signal,
    stdoutFile,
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
  if (isChanged) return completed(unit, text, text, text);
  const page = readOutput(stdoutFile, 0, MOST_OUTPUT_BYTES);
  // Half an output must not pass for the whole, so a longer one has no value.
  const output = page.skipped || page.remaining ? undefined : page.text.trimEnd();
  return completed(unit, text, output, output);
}
