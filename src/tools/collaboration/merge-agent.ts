import * as z from "zod";
import { Refusal } from "../../core/errors.ts";
import type { Agent } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import { followUp } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { tool } from "../tool.ts";
import { statusesOf } from "./report.ts";
import { findBelow } from "./targets.ts";

export type MergeOutcome =
  | { outcome: "merged"; files: string[]; diffstat: string; already?: true }
  /** `problem` is for whoever asked, and `feedback` for the child. */
  | { outcome: "merge_conflict" | "check_failed"; problem: string; feedback: string };

export type Merge = (child: Agent, into: Agent, signal: AbortSignal) => Promise<MergeOutcome>;

export const mergeAgent = (tree: Tree, merge: Merge) =>
  tool({
    name: "merge_agent",
    description: "Bring a finished child's worktree into your workspace.",
    // A merge can safely run again after a crash, and it queues, so it must hold no slot.
    effect: "merge",
    input: z.object({ target: z.string() }),
    async run({ target }, { agent, signal }) {
      const child = findBelow(tree, target, agent);
      if (child.parent?.path !== agent)
        throw new Refusal(`${child.path} is not your child, so its work is not yours to merge.`);
      const merged = await merge(child, child.parent, signal);
      if (merged.outcome === "merged" && merged.already) return `${child.path} is merged already, and has nothing new.`;
      if (merged.outcome === "merged")
        return `Merged ${child.path}: ${merged.diffstat || "no changes"}. ${someOf(merged.files)}`;
      followUp(tree, agent, child, merged.feedback, { rejects: true, merge: true });
      const text = `Not merged (${merged.outcome}), and sent back to ${child.path}. It is merged once that is fixed, and you will get its result.`;
      return { text, failed: true, statuses: statusesOf(tree, [child]) };
    },
  });
