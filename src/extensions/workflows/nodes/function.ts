/** A function node runs in the host's own process. */
import { abortable } from "../../../core/abort.ts";
import { Refusal } from "../../../core/errors.ts";
import { valueAsText } from "../references.ts";
import type { NodeEnding, Work } from "../unit.ts";
import { commitStart, completed, type RunContext, type RunningAttempt, recordStart, timeLimit } from "./attempt.ts";

const STILL_RUNNING = Symbol("still running");

export async function runFunctionNode(
  context: RunContext,
  given: RunningAttempt,
  work: Extract<Work, { kind: "function" }>,
): Promise<NodeEnding> {
  const { signal } = given.controller;
  const { unit } = given;
  if (!unit.node.spec.idempotent) await commitStart(context, given);
  signal.throwIfAborted();
  const { inputs, needs, item } = work.scope;
  const running = Promise.resolve(work.run({ inputs, needs, item, signal }));
  // A function that returns at once needs no timer, and if it is idempotent, no event for its start.
  let value = await Promise.race([running, STILL_RUNNING]);
  if (value === STILL_RUNNING) value = await awaitSlow(context, given, running);
  // Dependants get what they would get from the journal after a crash.
  const json: string | undefined = JSON.stringify(value, refuseNonJson);
  const output = json && JSON.parse(json);
  return completed(unit, valueAsText(output), output, json);
}

async function awaitSlow(context: RunContext, given: RunningAttempt, running: Promise<unknown>): Promise<unknown> {
  const { unit, attempt, controller } = given;
  const { idempotent, timeout = context.setup.settings.toolTimeout } = unit.node.spec;
  if (idempotent && !controller.signal.aborted) recordStart(context, unit, attempt);
  using _limit = timeLimit(context, controller, timeout);
  return await abortable(running, controller.signal);
}

function refuseNonJson(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  const kind = typeof original === "object" && original?.constructor?.name;
  if (!kind || kind === "Object" || kind === "Array") return value;
  throw new Refusal(`A node's output must be plain JSON data, and this has a ${kind}.`);
}
