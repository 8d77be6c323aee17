/** The views that take the conversation's place. A row is drawn only if it is in sight. */
import { compact, priceOf, usageOf } from "../../cli/format.ts";
import { ROOT } from "../../core/paths.ts";
import type { Status } from "../../core/result.ts";
import type { State } from "../../core/state.ts";
import type { Item } from "../../core/team.ts";
import { brief, someOf } from "../../core/text.ts";
import type { Usage } from "../../core/usage.ts";
import type { NodeStatus } from "../../core/workflow.ts";
import { bar, dim, spread, type Tone, tint } from "./text.ts";
import { agentsOf, glyphOf, spinner, taskRow } from "./tree.ts";
import { progressOf } from "./workflow.ts";

export type Row = string | (() => string);

export interface Panel {
  title: string;
  rows(state: State, width: number): Row[];
}

const NODE_LOOKS: Record<NodeStatus, Status> = {
  completed: "completed",
  failed: "errored",
  partial: "interrupted",
  unknown: "interrupted",
  stopped: "shutdown",
  skipped: "pending_init",
};

export const tasks: Panel = {
  title: "Background tasks",
  rows(state, width) {
    const latest = [...state.tasks.values()].reverse();
    const rows = latest.sort((a, b) => Number(Boolean(a.ended)) - Number(Boolean(b.ended)));
    if (rows.length === 0) return [dim("  No command or workflow has run in the background.")];
    return rows.map((task) => () => taskRow(task, state, width));
  },
};

export const board: Panel = {
  title: "Board",
  rows({ team, agents }, width) {
    const items = [...team.items.values()];
    if (items.length === 0) return [dim("  The board is empty. With --team, agents share their work here.")];
    const done = items.filter(({ status }) => status === "completed").length;
    const row = ({ id, title, status, owner, blockedBy }: Item) => {
      const obstacles = [...blockedBy].filter((each) => each.status !== "completed").map((each) => `#${each.id}`);
      const glyph = status === "in_progress" ? spinner() : glyphOf(status === "completed" ? status : "pending_init");
      const colour = agents.get(owner ?? "")?.spec.teammate?.colour as Tone | undefined;
      const note =
        obstacles.length > 0 ? dim(`after ${someOf(obstacles, 4)}`) : tint(owner ?? "ready", colour ?? "dim");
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
    if (state.workflows.size === 0) return [dim("  No workflow has run in this session.")];
    return [...state.workflows.values()].reverse().flatMap((workflow) => {
      const [done, total] = progressOf(workflow);
      const status = state.tasks.get(workflow.id)?.status ?? "";
      const nodes = [...workflow.nodes.values()].sort((a, b) => b.type.localeCompare(a.type));
      const rows = nodes.map((event) => () => {
        const isCutOff = state.suspended || workflow.ended;
        const running = isCutOff ? [glyphOf("interrupted"), "cut off"] : [spinner(), "running"];
        const [glyph, word = ""] =
          event.type === "node_ended" ? [glyphOf(NODE_LOOKS[event.status]), event.status] : running;
        return spread(`  ${glyph} ${tint(brief(event.node))}`, dim(word), Math.min(width, 60));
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
    const figures = (usage: Usage) => {
      const counts = [usage.requests, usage.input_tokens, usage.cached_input_tokens, usage.output_tokens];
      return columns([...counts.map(compact), priceOf(usage)]);
    };
    const total = state.agents.get(ROOT)?.subtree.usage ?? state.run.usage;
    return [
      `  ${tint("Session ", "bold")} ${usageOf(total)}`,
      `  ${tint("This run", "bold")} ${usageOf(state.run.usage)}`,
      "",
      dim(spread("  agent", columns(["requests", "input", "cached", "output", "price"]), width)),
      ...agentsOf(state).map(
        ({ path, own }) =>
          () =>
            spread(`  ${tint(path)}`, figures(own.usage), width),
      ),
    ];
  },
};
