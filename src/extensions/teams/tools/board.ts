import * as z from "zod";
import { escapeText } from "../../../core/envelope.ts";
import { tool } from "../../../tools/tool.ts";
import type { Tree } from "../../../tree/tree.ts";
import { createItem, describeItem, detailsOf, updateItem } from "../board.ts";
import { type BoardItemState, canStart, ITEM_STATUSES, teamOf, waitingFor } from "../state.ts";

const MOST_LISTED = 100;

/** Models also write an id as the board shows it, like `#3`. */
const id = z.preprocess((value) => (typeof value === "string" ? Number(value.replace("#", "")) : value), z.int());
const ids = z.array(id).optional();

export const boardCreate = (tree: Tree) =>
  tool({
    name: "board_create",
    description: "Add an item to the team's board. Its owner, or else an idle teammate, is woken once it can start.",
    effect: "journal",
    input: z.object({
      title: z.string(),
      description: z.string().optional(),
      owner: z.string().optional(),
      blocked_by: ids,
    }),
    run: ({ blocked_by, ...item }, { agent }) =>
      `Created ${describeItem(createItem(tree, agent, { ...item, blockedBy: blocked_by }))}`,
  });

export const boardUpdate = (tree: Tree) =>
  tool({
    name: "board_update",
    description: "Change an item. in_progress claims it; work on it only if that succeeds.",
    effect: "journal",
    input: z.object({
      id,
      status: z.enum(ITEM_STATUSES).optional(),
      owner: z.string().optional().describe('"" gives it up'),
      add_blocks: ids,
      add_blocked_by: ids,
    }),
    run({ id, status, owner, add_blocks, add_blocked_by }, { agent }) {
      const item = updateItem(tree, agent, id, { status, owner, addBlocks: add_blocks, addBlockedBy: add_blocked_by });
      if (status !== "completed") return escapeText(detailsOf(tree, item));
      if (item.unmerged === agent && waitingFor(item).length > 0) {
        return escapeText(`${describeItem(item)}\nOther items wait until your work is merged, so end your turn now.`);
      }
      const next = nextFor(tree, agent);
      return escapeText(`${describeItem(item)}\n${next ? `Next: ${describeItem(next)}` : "No other item is ready."}`);
    },
  });

export const boardList = (tree: Tree) =>
  tool({
    name: "board_list",
    description: "List the board, unfinished items first.",
    effect: "journal",
    input: z.object({ include_blocked: z.boolean().optional().describe("Default true") }),
    run({ include_blocked = true }) {
      const all = [...teamOf(tree.state).items.values()];
      const open = all.filter(({ status }) => status !== "completed");
      const shown = [
        ...open.filter(({ openBlockers }) => openBlockers === 0),
        ...open.filter(({ openBlockers }) => openBlockers > 0 && include_blocked),
        ...all.filter(({ status }) => status === "completed"),
      ];
      const rest = shown.length > MOST_LISTED ? [`… and ${shown.length - MOST_LISTED} more.`] : [];
      const lines = shown.slice(0, MOST_LISTED).map(describeItem);
      return escapeText(
        [`${all.length - open.length} of ${all.length} items are completed.`, ...lines, ...rest].join("\n"),
      );
    },
  });

/** The item to suggest next: one of its own, or else a ready one. Teammates get different ones, so they seldom race. */
function nextFor({ state }: Tree, agent: string): BoardItemState | undefined {
  const team = teamOf(state);
  for (const item of team.held.get(agent) ?? []) if (canStart(team, item)) return item;
  const place = team.members.findIndex(({ path }) => path === agent);
  const [next] = team.ready.values().drop(Math.max(0, place) % Math.max(1, team.ready.size));
  return next;
}
