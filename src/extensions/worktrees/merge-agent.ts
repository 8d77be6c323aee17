import * as z from "zod";
import { Refusal } from "../../core/errors.ts";
import { type CheckOverride, REINSTALL_NOTE } from "../../core/result.ts";
import { NO_CHECK } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import { tool } from "../../tools/tool.ts";
import { followUp } from "../../tree/mail.ts";
import type { WorkFault } from "../../tree/results/checks.ts";
import { statusesOf } from "../../tree/tools/report.ts";
import { findBelow } from "../../tree/tools/targets.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Merges } from "./merges.ts";

/** A merge that succeeded. With `already`, there was nothing new. `edited` are then the files in which the merged lines have changed since. */
export interface MergeSuccess {
  outcome: "merged";
  files: string[];
  diffstat: string;
  already?: true;
  edited?: string[];
  /** The agent's own check didn't run. */
  check?: CheckOverride;
  /** The work needs packages that the agent installed, which no merge carries. */
  install?: true;
}

/** How a merge ended. */
export type MergeOutcome = MergeSuccess | WorkFault;

export interface MergeRequest {
  /** Replaces the child's check. An empty one skips it. */
  check?: string;
  byHost?: boolean;
  signal: AbortSignal;
}

/** The check that a merge is to run in place of the child's own, if any. */
export function chosenCheck(check: string | undefined, skip: boolean | undefined): string | undefined {
  if (check?.trim() && skip) throw new Refusal("A merge can replace the check or skip it, but not both.");
  return skip ? "" : check?.trim() || undefined;
}

export function describeMerge(path: string, { already, edited, diffstat, check, install }: MergeSuccess): string {
  if (edited)
    return `${path} was merged before, and the same lines of ${someOf(edited)} have changed since, so nothing was merged again.`;
  if (already) return `${path} is merged already, and has nothing new.`;
  return `Merged ${path}${check ? `, with its check ${check}` : ""}: ${diffstat || "no changes"}${install ? `. ${REINSTALL_NOTE}` : ""}`;
}

export const mergeAgent = (tree: Tree, merges: Merges, hasShell: boolean) =>
  tool({
    name: "merge_agent",
    description: "Bring a finished child's worktree into your workspace.",
    // A merge can safely run again after a crash, and it queues, so it must hold no slot.
    effect: "merge",
    optIn: true,
    input: z.object({
      target: z.string(),
      check: z.string().optional().describe("Replaces its check, if that is at fault"),
      skip_check: z.boolean().optional(),
    }),
    async run({ target, skip_check, ...input }, { agent, signal }) {
      const child = findBelow(tree, target, agent);
      if (child.parent?.path !== agent)
        throw new Refusal(`${child.path} is not your child, so its work is not yours to merge.`);
      const check = chosenCheck(input.check, skip_check);
      if (check && !hasShell) throw new Refusal(NO_CHECK);
      if (check !== undefined) checkMayReplace(tree, child);
      const merged = await merges.mergeFinished(child, child.parent, { check, signal });
      if (merged.outcome === "merged") {
        return describeMerge(child.path, merged) + (merged.already ? "" : `. ${someOf(merged.files)}`);
      }
      if (!merged.feedback) return { text: `Not merged. ${merged.problem}`, failed: true };
      followUp(tree, agent, child, merged.feedback, { rejects: true, merge: true, check });
      const text = `Not merged (${merged.outcome}), and sent back to ${child.path}. It is merged once that is fixed, and you will get its result.`;
      return { text, failed: true, statuses: statusesOf(tree, [child]) };
    },
  });

/** A check that the user or the host chose is theirs to change. */
function checkMayReplace({ state }: Tree, { spec, parent, path }: Agent): void {
  const task = state.tasks.get(spec.owner);
  const isOwn = spec.owner === parent?.path || (task && !task.silent);
  if (spec.check && !isOwn)
    throw new Refusal(`The user chose the check of ${path}, so only they can replace or skip it.`);
  if (spec.check && spec.screened)
    throw new Refusal(`An extension has approved the check of ${path}, so only the user can replace or skip it.`);
}
