import * as z from "zod";
import { Refusal } from "../../core/errors.ts";
import { isWithin } from "../../core/paths.ts";
import { tool } from "../../tools/tool.ts";
import { stop } from "../cancel.ts";
import type { Tree } from "../tree.ts";
import { findBelow, findVisible, reportEnded } from "./targets.ts";

export const taskStop = (tree: Tree) =>
  tool({
    name: "task_stop",
    description: "Stop a task, or an agent with all below it.",
    effect: "journal",
    input: z.object({ task_id: z.string() }),
    async run({ task_id }, context) {
      const { agent } = context;
      const target = findVisible(tree, task_id, agent);
      if ("path" in target) await stop(tree, findBelow(tree, task_id, agent));
      else if (isWithin(target.owner, agent)) tree.tasks.stop(target, { silent: target.owner === agent });
      else
        throw new Refusal(
          `${target.id} belongs to ${target.owner}, which is not below you. Send it a message instead.`,
        );
      return await reportEnded(tree, target, context);
    },
  });
