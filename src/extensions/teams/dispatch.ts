import { followUp } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { announce } from "./announce.ts";
import { BOARD, detailsOf } from "./board.ts";
import { isPlanning, teamOf } from "./state.ts";

/**
 * Wakes one idle teammate for each ready item that nobody is already looking at. A teammate that was woken and took
 * nothing is left alone until another item becomes ready, so a board that nobody wants costs one turn each.
 */
export function dispatch(tree: Tree): void {
  const team = teamOf(tree.state);
  if (tree.state.suspended || !tree.mayDispatch) return;
  announce(tree);
  if (team.ready.size === 0) return;
  const offeredAt = (path: string) => team.offers.get(path) ?? 0;
  const looking = team.members.filter(({ path, pending }) => pending && offeredAt(path) > pending.seq);
  const seen = new Set(team.ready.values().take(looking.length));
  for (const member of team.members) {
    const { path, pending, lastStop } = member;
    if (pending || lastStop !== "done" || isPlanning(member) || offeredAt(path) > team.lastReady) continue;
    if (seen.size === team.ready.size) return;
    const item = team.ready.values().find((each) => !seen.has(each) && !each.givenUpBy?.has(path));
    if (!item) continue;
    seen.add(item);
    followUp(tree, BOARD, member, `An item is ready. If it suits you, claim it and do it.\n${detailsOf(tree, item)}`);
    tree.record(path, { type: "board_offered" });
  }
}
