/** A function node runs in the host's own process. */
import { abortable } from "../../../core/abort.ts";
import { Refusal } from "../../../core/errors.ts";
import { textOf } from "../references.ts";
import type { NodeEnding, Work } from "../unit.ts";
import { commitStart, completed, type Parts, recordStart, type Try, timeLimit } from "./attempt.ts";

const AT_WORK = Symbol("at work");

export async function tryFunction(
  parts: Parts,
  given: Try,
  work: Extract<Work, { kind: "function" }>,
): Promise<NodeEnding> {
  const { signal } = given.controller;
  const { unit } = given;
  if (!unit.node.spec.idempotent) await commitStart(parts, given);
  signal.throwIfAborted();
  const { inputs, needs, item } = work.scope;
  const running = Promise.resolve(work.run({ inputs, needs, item, signal }));
  // A function that returns at once needs no timer, and if it is idempotent, no event for its start.
  let value = await Promise.race([running, AT_WORK]);
  if (value === AT_WORK) value = await awaitSlow(parts, given, running);
  // Dependants get what they would get from the journal after a crash.
  const json: string | undefined = JSON.stringify(value, refuseLoss);
  const output = json && JSON.parse(json);
  return completed(unit, textOf(output), output, json);
}

async function awaitSlow(parts: Parts, given: Try, running: Promise<unknown>): Promise<unknown> {
  const { unit, attempt, controller } = given;
  const { idempotent, timeout = parts.usualTimeout } = unit.node.spec;
  if (idempotent && !controller.signal.aborted) recordStart(parts, unit, attempt);
  using _limit = timeLimit(parts, given, timeout);
  return await abortable(running, controller.signal);
}

function refuseLoss(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  const kind = typeof original === "object" && original?.constructor?.name;
  if (!kind || kind === "Object" || kind === "Array") return value;
  throw new Refusal(`A node's output must be plain JSON data, and this has a ${kind}.`);
}
