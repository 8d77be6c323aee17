import { someOf } from "../../core/text.ts";
import { notice } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { BOARD, tellNextOwners } from "./board.ts";
import { type BoardItemState, teamOf, waitingFor } from "./state.ts";

/** Tells the owners of the items that a merge has unblocked, and the leads who have yet to merge. */
export function announce(tree: Tree): void {
  const items = [...teamOf(tree.state).unannounced];
  if (items.length === 0) return;
  tree.record(BOARD, { type: "items_announced" });
  tellNextOwners(
    tree,
    BOARD,
    items.filter(({ unmerged }) => !unmerged),
  );
  for (const item of items) tellLead(tree, item);
}

/** The notice is quiet: the lead reads it with the teammate's result. */
function tellLead(tree: Tree, item: BoardItemState): void {
  const { id, unmerged: path } = item;
  const lead = tree.state.agents.get(path ?? "")?.parent;
  const waiting = waitingFor(item).map((each) => `#${each.id}`);
  if (!lead || waiting.length === 0) return;
  const text = `#${id} is completed, but the work of ${path} is not merged, so ${someOf(waiting)} can't start. Merge it with merge_agent, or set #${id} to pending to have it done again.`;
  notice(tree, lead, text, { quiet: true });
}
