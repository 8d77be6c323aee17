/** The views that take the conversation's place. A row is drawn only if it is in sight. */

import { type Agent, type BoardItemState, type State, teamOf, totalOf, workflowsOf } from "../../client/state.ts";
import { agentsOf } from "../../display/agents.ts";
import { USAGE_COLUMNS, usageCells, usageOf } from "../../display/figures.ts";
import { blockersOf } from "../../display/remarks.ts";
import { nodeDisplayStatus, taskDisplayStatus } from "../../display/status.ts";
import type { Style } from "../../display/terminal.ts";
import { brief } from "../../display/text.ts";
import type { Reader } from "../reader.ts";
import { bar, dim, glyphOf, spread, tint } from "./text.ts";
import { progressOf, taskRow } from "./tree.ts";

export type Row = string | (() => string);

export interface Panel {
  title: string;
  rows(state: State, width: number, reader: Reader): Row[];
}

export const tasks: Panel = {
  title: "Background tasks",
  rows(state, width, reader) {
    const latest = [...state.tasks.values()].reverse();
    const rows = latest.sort((a, b) => Number(Boolean(a.ended)) - Number(Boolean(b.ended)));
    if (rows.length === 0) return [dim("  No command or workflow has run in the background.")];
    return rows.map((task) => () => taskRow(task, state, reader, width));
  },
};

export const board: Panel = {
  title: "Board",
  rows(state, width) {
    const { agents } = state;
    const items = [...teamOf(state).items.values()];
    if (items.length === 0) return [dim("  The board is empty. With --team, agents share their work here.")];
    const done = items.filter(({ status }) => status === "completed").length;
    const row = (item: BoardItemState) => {
      const { id, title, status, owner } = item;
      const glyph = glyphOf(status === "in_progress" ? "running" : status);
      const colour = agents.get(owner ?? "")?.spec.teammate?.colour as Style | undefined;
      const blockers = blockersOf(item);
      const note = blockers ? dim(blockers) : tint(owner ?? "ready", colour ?? "dim");
      return spread(`  ${glyph} ${dim(`#${id}`)} ${tint(brief(title, width))}`, note, width);
    };
    return [
      `  ${bar(done, items.length)} ${done}/${items.length} completed`,
      "",
      ...items.map((item) => () => row(item)),
    ];
  },
};

export const workflows: Panel = {
  title: "Workflows",
  rows(state, width) {
    if (workflowsOf(state).size === 0) return [dim("  No workflow has run in this session.")];
    return [...workflowsOf(state).values()].reverse().flatMap((workflow) => {
      const [done, total] = progressOf(workflow);
      const task = state.tasks.get(workflow.id);
      const status = task ? taskDisplayStatus(task, state) : "";
      const nodes = [...workflow.nodes.values()].sort((a, b) => b.type.localeCompare(a.type));
      const rows = nodes.map((event) => () => {
        const status = nodeDisplayStatus(event, workflow, state);
        return spread(`  ${glyphOf(status)} ${tint(brief(event.node))}`, dim(status), Math.min(width, 60));
      });
      const rest = total > nodes.length ? [dim(`  ○ ${total - nodes.length} not started`)] : [];
      const head = `  ${tint(brief(workflow.name), "bold")} ${bar(done, total)} ${done}/${total} ${dim(status)}`;
      return [head, "", ...rows, ...rest, ""];
    });
  },
};

export const cost: Panel = {
  title: "Cost",
  rows(state, width) {
    const columns = (cells: string[]) => cells.map((cell) => cell.padStart(9)).join("");
    const row = ({ path, own }: Agent) => spread(`  ${tint(path)}`, columns(usageCells(own.usage)), width);
    return [
      `  ${tint("Session ", "bold")} ${usageOf(totalOf(state))}`,
      `  ${tint("This run", "bold")} ${usageOf(state.run.usage)}`,
      "",
      dim(spread("  Agent", columns(USAGE_COLUMNS), width)),
      ...agentsOf(state).map((agent) => () => row(agent)),
    ];
  },
};
