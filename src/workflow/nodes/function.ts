import { abortable } from "../../core/abort.ts";
import { Refusal } from "../../core/errors.ts";
import { textOf } from "../references.ts";
import type { Ending, Work } from "../unit.ts";
import { commitStart, completed, type Parts, recordStart, type Try, timeLimit } from "./attempt.ts";

export async function tryFunction(
  parts: Parts,
  given: Try,
  work: Extract<Work, { kind: "function" }>,
): Promise<Ending> {
  const { unit, attempt, controller } = given;
  const { signal } = controller;
  const { idempotent = true, timeout = parts.usualTimeout } = unit.node.spec;
  if (idempotent) recordStart(parts, unit, attempt);
  else await commitStart(parts, given);
  const { inputs, needs, item } = work.scope;
  let value = work.run({ inputs, needs, item, signal });
  if (typeof Object(value).then === "function") {
    using _limit = timeLimit(parts, given, timeout);
    value = await abortable(value as PromiseLike<unknown>, signal);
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
