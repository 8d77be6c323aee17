import * as z from "zod";
import { escapeText, RESULT_CAP } from "../../core/envelope.ts";
import { Refusal } from "../../core/errors.ts";
import { replyTextOf } from "../../core/model.ts";
import { TASK_VIEW } from "../../core/tool.ts";
import { tool } from "../../tools/tool.ts";
import { createOutput, type OutputPage, readOutput } from "../../workspace/output.ts";
import type { Tree } from "../tree.ts";
import { addressOf, type Target } from "../wait.ts";
import { progressOf } from "./report.ts";
import { findVisible } from "./targets.ts";

export const taskOutput = (tree: Tree) =>
  tool({
    name: "task_output",
    description: "Read what a task has put out since you last looked.",
    effect: "journal",
    input: z.object({ task_id: z.string(), full: z.boolean().optional().describe("From the beginning") }),
    run({ task_id, full }, { agent, seen, saw }) {
      const target = findVisible(tree, task_id, agent);
      if (addressOf(target) === agent)
        throw new Refusal(`${agent} is you, not a task that you started. Do the work yourself, or give your answer.`);
      // The offset is stored like the version of a file that the agent saw, so that it survives a restart.
      const path = TASK_VIEW + addressOf(target);
      const { text, offset, skipped, remaining } = outputOf(tree, target, full ? 0 : Number(seen(path) ?? 0));
      saw({ path, version: String(offset) });
      const lines = [
        progressOf(tree, [target]),
        skipped && `[${skipped} bytes were dropped at the output's cap.]`,
        escapeText(text) || "(nothing new)",
        `[offset ${offset}${remaining ? `; ${remaining} more: call again` : ""}]`,
      ];
      return lines.filter(Boolean).join("\n");
    },
  });

export function outputOf(tree: Tree, target: Target, offset: number): OutputPage {
  if (!Number.isInteger(offset) || offset < 0)
    throw new Refusal(`An offset can't be ${offset}. Use 0, or a page's own.`);
  return readOutput(outputFileOf(tree, target), offset, RESULT_CAP);
}

/** An agent's output is all that it has said. The journal has that, so its file is written only when it is asked for. */
export function outputFileOf({ journal, tasks }: Tree, target: Target): string {
  if (!("path" in target)) return tasks.fileOf(target.id);
  const file = tasks.fileOf(target.spec.id);
  using output = createOutput(file);
  for (const event of journal.eventsOf(target.path)) {
    const text = event.type === "replied" && replyTextOf(event.body);
    if (text) output.write(`${text}\n`);
  }
  return file;
}
