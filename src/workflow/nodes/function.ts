import { abortable } from "../../core/abort.ts";
import { Refusal } from "../../core/errors.ts";
import { textOf } from "../references.ts";
import type { Ending, Work } from "../unit.ts";
import { commitStart, completed, type Parts, recordStart, type Try, timeLimit } from "./attempt.ts";

const AT_WORK = Symbol("at work");

export async function tryFunction(
  parts: Parts,
  given: Try,
  work: Extract<Work, { kind: "function" }>,
): Promise<Ending> {
  const { unit, attempt, controller } = given;
  const { signal } = controller;
  const { idempotent, timeout = parts.usualTimeout } = unit.node.spec;
  if (!idempotent) await commitStart(parts, given);
  const { inputs, needs, item } = work.scope;
  const running = Promise.resolve(work.run({ inputs, needs, item, signal }));
  // A function that is over at once needs no timer, and no event for its start.
  let value = await Promise.race([running, AT_WORK]);
  if (value === AT_WORK) {
    if (idempotent && !signal.aborted) recordStart(parts, unit, attempt);
    using _limit = timeLimit(parts, given, timeout);
    value = await abortable(running, signal);
  }
  // Dependants get what they would get from the journal after a crash.
  const json: string | undefined = JSON.stringify(value, refuseLoss);
  const output = json && JSON.parse(json);
  return completed(unit, textOf(output), output, json);
}

function refuseLoss(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  const kind = typeof original === "object" && original?.constructor?.name;
  if (!kind || kind === "Object" || kind === "Array") return value;
  throw new Refusal(`A node's output must be plain JSON data, and this has a ${kind}.`);
}
