import * as z from "zod";
import { escapeText, RESULT_CAP } from "../../core/envelope.ts";
import type { Agent } from "../../core/state.ts";
import { beginning } from "../../core/text.ts";
import { textOf } from "../../tree/settle.ts";
import type { Tree } from "../../tree/tree.ts";
import { addressOf, type Target } from "../../tree/wait.ts";
import { type OutputPage, readOutput } from "../../workspace/output.ts";
import { progressOf } from "../collaboration/report.ts";
import { findTarget } from "../collaboration/targets.ts";
import { tool } from "../tool.ts";

export const taskOutput = (tree: Tree) =>
  tool({
    name: "task_output",
    description: "Read what a task has put out since you last looked.",
    effect: "journal",
    input: z.object({ task_id: z.string(), full: z.boolean().optional().describe("From the beginning") }),
    run({ task_id, full }, { agent, seen, saw }) {
      const target = findTarget(tree, task_id, agent);
      // A reader's place is kept like its view of a file, so that it survives a restart.
      const path = `task:${addressOf(target)}`;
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
  return "path" in target ? saidBy(tree, target, offset) : readOutput(tree.tasks.fileOf(target.id), offset, RESULT_CAP);
}

/** An agent's output is all that it has said, which the journal already has. */
function saidBy({ journal }: Tree, agent: Agent, offset: number): OutputPage {
  let said = "";
  for (const event of journal.eventsOf(agent.path)) {
    const text = event.type === "replied" && textOf(event);
    if (text) said += `${text}\n`;
  }
  const text = beginning(said.slice(offset), RESULT_CAP);
  return { text, offset: offset + text.length, remaining: said.length - offset - text.length };
}
