/** A silent task, such as a dream or the host's own, and the agents that it runs are no model's business. */
import { Refusal } from "../../core/errors.ts";
import { isWithin } from "../../core/paths.ts";
import { lineOf } from "../../core/state.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Target } from "../../tree/wait.ts";
import { findTarget } from "../collaboration/targets.ts";

export function isVisible({ state }: Tree, target: Target, caller: string): boolean {
  // A guided workflow is the coordinator's job, whoever started it.
  const isHidden = (id: string) => state.tasks.get(id)?.silent && !state.workflows.get(id)?.guided;
  if (!("path" in target)) return !isHidden(target.id);
  return lineOf(target).every(({ path, spec }) => isWithin(caller, path) || !isHidden(spec.owner));
}

export function findVisible(tree: Tree, name: string, caller: string): Target {
  const target = findTarget(tree, name, caller);
  if (isVisible(tree, target, caller)) return target;
  throw new Refusal(`${name} is the user's own work, not yours. task_list shows yours.`);
}
