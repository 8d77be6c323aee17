import * as z from "zod";
import { isWithin } from "../../core/paths.ts";
import { subtreeOf } from "../../core/state.ts";
import { tool } from "../../tools/tool.ts";
import type { Tree } from "../tree.ts";
import { isAtWork } from "../wait.ts";
import { progressOf } from "./report.ts";
import { isVisible } from "./targets.ts";

export const taskList = (tree: Tree) =>
  tool({
    name: "task_list",
    description: "List your background tasks and agents.",
    effect: "journal",
    input: z.object({}),
    run(_input, { agent }) {
      const tasks = tree.state.tasks.values().filter(({ owner }) => isWithin(owner, agent));
      const all = [...tasks, ...subtreeOf(tree.registry.find(agent)).drop(1)].filter((each) =>
        isVisible(tree, each, agent),
      );
      return (
        progressOf(tree, [...all.filter(isAtWork), ...all.filter((each) => !isAtWork(each)).reverse()]) ||
        "You have no tasks."
      );
    },
  });
