/** What the three kinds of node have in common. */

import { findOutput } from "../../../agent/output.ts";
import { Refusal } from "../../../core/errors.ts";
import type { Report } from "../../../core/spawn.ts";
import type { Agent } from "../../../core/state.ts";
import type { Uses } from "../../../tree/kernel.ts";
import type { Attempt, WorkflowState } from "../state.ts";
import type { NodeEnding, Unit } from "../unit.ts";

export type TaskDeps = Uses<"tree" | "setup" | "spawn" | "runCommand">;

/** All that one running workflow works with. */
export interface RunContext extends TaskDeps {
  workflow: WorkflowState;
  owner: Agent;
  /** The task's signal, which aborts on a stop and on a suspension. */
  signal: AbortSignal;
}

/** One attempt at a unit, with the controller that cancels it. */
export interface RunningAttempt {
  unit: Unit;
  attempt: AttemptWithFailure;
  controller: AbortController;
}

export interface AttemptWithFailure extends Attempt {
  /** How the attempt before it ended. */
  failure?: Report;
}

export interface AttemptEnding extends NodeEnding {
  /** Another attempt would end the same way, or is not wanted. */
  final?: boolean;
  tokens?: number;
}

export function recordStart({ tree, workflow }: RunContext, { name, key }: Unit, given: AttemptWithFailure): void {
  const { failure: body, ...attempt } = given;
  tree.record(workflow.id, { type: "node_started", workflow: workflow.id, node: name, key, ...attempt, body });
}

/** Commits the start before any work, so that a command cut off by a crash isn't run twice. */
export function commitStart(context: RunContext, { unit, attempt, controller }: RunningAttempt): Promise<void> {
  controller.signal.throwIfAborted();
  recordStart(context, unit, attempt);
  return context.tree.journal.committed();
}

export function timeLimit({ tree }: RunContext, controller: AbortController, seconds?: number): Disposable | undefined {
  const giveUp = () => controller.abort(new Refusal(`Timed out after ${seconds} s.`));
  return seconds === undefined ? undefined : tree.deps.clock.after(seconds * 1000, giveUp);
}

/** The ending of a command or function whose output, as text, is `json`. */
export function completed({ node }: Unit, text: string, output: unknown, json = ""): NodeEnding {
  if (!node.spec.output_schema) return { status: "completed", text, output };
  const found = findOutput([json.trim()], node.spec.output_schema);
  if ("output" in found) return { status: "completed", text, output: found.output };
  return { status: "failed", text: `The output doesn't fit output_schema. ${found.fault}` };
}
