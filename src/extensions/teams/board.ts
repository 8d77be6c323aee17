/** The rules of the board. A change is checked whole before its first event, and nothing awaits in between. */

import { Refusal } from "../../core/errors.ts";
import { walk } from "../../core/graph.ts";
import { type Address, HOST, isWithin } from "../../core/paths.ts";
import { lineageOf, statusOf } from "../../core/state.ts";
import { brief, someOf } from "../../core/text.ts";
import { followUp, send } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { type BoardItemState, type BoardItemStatus, canStart, ITEM_STATUSES, openBlockersOf, teamOf } from "./state.ts";

export const BOARD = "board";

const LONGEST_TITLE = 200;

/** What `createItem` takes. */
export interface NewBoardItem {
  title: string;
  description?: string;
  owner?: string;
  blockedBy?: number[];
}

/** What `updateItem` takes. */
export interface BoardItemChange {
  status?: BoardItemStatus;
  /** An empty string removes the owner. */
  owner?: string;
  addBlocks?: number[];
  addBlockedBy?: number[];
}

export function createItem(
  tree: Tree,
  by: Address,
  { title, description = "", owner, blockedBy = [] }: NewBoardItem,
): BoardItemState {
  if (!title?.trim()) throw new Refusal("An item needs a title.");
  for (const blocker of blockedBy) findItem(tree, blocker);
  if (owner) ownerNamed(tree, owner, by);
  const id = teamOf(tree.state).items.size + 1;
  const body = title.length > LONGEST_TITLE ? `${title}\n${description}` : description;
  tree.record(by, { type: "item_created", id, title: brief(title, LONGEST_TITLE), body });
  return updateItem(tree, by, id, { owner, addBlockedBy: blockedBy });
}

export function updateItem(tree: Tree, by: Address, id: number, change: BoardItemChange): BoardItemState {
  const item = findItem(tree, id);
  const blocks = (change.addBlocks ?? []).map((each) => findItem(tree, each));
  const blockedBy = (change.addBlockedBy ?? []).map((each) => findItem(tree, each));
  refuseCycle(item, blocks, blockedBy);
  const isGivenUp = change.owner === "" && item.status === "in_progress";
  const status = change.status ?? (isGivenUp ? "pending" : item.status);
  if (!ITEM_STATUSES.includes(status))
    throw new Refusal(`An item can't be ${JSON.stringify(status)}. Choose from: ${ITEM_STATUSES.join(", ")}.`);
  const isTaking = change.status !== undefined && status !== "pending";
  const named = change.owner === undefined ? item.owner : change.owner && ownerNamed(tree, change.owner, by);
  // An item that is opened again mustn't bring back an owner that was shut down.
  const hasStoppedOwner = change.owner === undefined && status === "pending" && isShutDown(tree, named);
  const owner = (!hasStoppedOwner && named) || (isTaking && by !== HOST ? by : undefined);
  if (change.status || change.owner !== undefined) checkMayChange(by, item);
  if (isTaking) checkTakeable(item, blockedBy, owner);
  if (status === "in_progress" && !owner)
    throw new Refusal(`#${id} can't be in progress with no owner. Set it to pending.`);

  for (const blocker of blockedBy) tree.record(by, { type: "item_blocked", id, by: blocker.id });
  for (const blocked of blocks) tree.record(by, { type: "item_blocked", id: blocked.id, by: id });
  const before = { ...item };
  const unmerged = status !== "completed" ? undefined : isTaking ? worktreeToMerge(tree, owner) : item.unmerged;
  if (status !== before.status || owner !== before.owner) {
    tree.record(by, { type: "item_updated", id, status, owner, unmerged });
  }

  const isReassigned = owner !== before.owner || before.status === "completed";
  if (isReassigned && status !== "completed") tellOwner(tree, by, item);
  if (status === "completed" && before.status !== "completed") tellNextOwners(tree, by, [item]);
  tree.touch(BOARD);
  return item;
}

/** Wakes the owners of whatever these items were the last to block. */
export function tellNextOwners(tree: Tree, by: Address, items: BoardItemState[]): void {
  for (const next of new Set(items.flatMap(({ blocks }) => [...blocks]))) {
    if (next.status === "pending" && canStart(teamOf(tree.state), next)) tellOwner(tree, by, next);
  }
}

export function describeItem({ id, title, status, owner, unmerged, blockedBy }: BoardItemState): string {
  const obstacles = openBlockersOf({ blockedBy }).map((each) =>
    each.unmerged ? `#${each.id} until ${each.unmerged} is merged` : `#${each.id}`,
  );
  const notes = [
    status,
    unmerged && "not merged yet",
    owner && `owner ${owner}`,
    obstacles.length > 0 && `blocked by ${someOf(obstacles)}`,
  ];
  return `#${id} ${title} (${notes.filter(Boolean).join(", ")})`;
}

export function detailsOf({ journal }: Tree, item: BoardItemState): string {
  return `${describeItem(item)}\n${journal.event<"item_created">(item.seq).body}`.trimEnd();
}

function findItem({ state }: Tree, id: number): BoardItemState {
  const team = teamOf(state);
  const item = team.items.get(id);
  if (item) return item;
  throw new Refusal(
    `There is no item #${id}. ${team.items.size ? `They run from #1 to #${team.items.size}.` : "The board is empty."}`,
  );
}

function ownerNamed(tree: Tree, name: string, by: Address): string {
  return tree.registry.find(name, by === HOST ? undefined : by).path;
}

/** The agent whose worktree must be merged before the rest of the team has the owner's work, if there is one. */
function worktreeToMerge({ state }: Tree, owner = ""): string | undefined {
  const agent = state.agents.get(owner);
  const holder = agent && lineageOf(agent).find(({ spec }) => spec.worktree);
  // Covey never merges a worktree that the user's own command made.
  if (holder?.spec.worktree?.kind !== "git" || !(holder.pending || holder.work?.branch)) return undefined;
  // A team that works within the worktree has its files already.
  const isShared = teamOf(state).members.some((member) => member !== holder && isWithin(member.path, holder.path));
  return isShared ? undefined : holder.path;
}

function isShutDown({ state }: Tree, path = ""): boolean {
  const agent = state.agents.get(path);
  return agent !== undefined && statusOf(agent, state) === "shutdown";
}

/** Only an item's owner, the owner's ancestors and the host may change it. */
function checkMayChange(by: Address, { id, owner, status }: BoardItemState): void {
  if (!owner || by === HOST || isWithin(owner, by)) return;
  throw new Refusal(`#${id} is ${status} and belongs to ${owner}. Pick another item.`);
}

function checkTakeable(item: BoardItemState, newBlockers: BoardItemState[], owner?: string): void {
  if (item.status === "completed") throw new Refusal(`#${item.id} is already completed. Pick another item.`);
  const blocked = { ...item, blockedBy: new Set([...item.blockedBy, ...newBlockers]) };
  const open = openBlockersOf(blocked).filter(({ unmerged }) => !unmerged || unmerged !== owner);
  if (open.length === 0) return;
  const awaited = open.every(({ unmerged }) => unmerged) ? "merged" : "completed";
  throw new Refusal(`${describeItem(blocked)} can't be taken until what blocks it is ${awaited}.`);
}

/** Every new edge touches `item`, so any new cycle passes through it. */
function refuseCycle(item: BoardItemState, blocks: BoardItemState[], blockedBy: BoardItemState[]): void {
  if (blocks.length + blockedBy.length === 0) return;
  const blockers = new Set(blockedBy);
  const edgesOf = (from: BoardItemState) => [
    ...from.blocks,
    ...(from === item ? blocks : []),
    ...(blockers.has(from) ? [item] : []),
  ];
  const cycle = walk([item], edgesOf).cycle?.map(({ id }) => `#${id}`);
  if (cycle) throw new Refusal(`That would make a cycle, in which nothing could start: ${cycle.join(" blocks ")}.`);
}

/** Mails the owner, and wakes it only if the item can start. */
function tellOwner(tree: Tree, by: Address, item: BoardItemState): void {
  if (!item.owner || item.owner === by) return;
  const owner = tree.registry.find(item.owner);
  const details = detailsOf(tree, item);
  if (!canStart(teamOf(tree.state), item))
    send(tree, BOARD, owner, `This item is yours. You will be told when it can start.\n${details}`);
  else
    followUp(tree, BOARD, owner, `This item is yours, and can start. Mark it completed when it is done.\n${details}`);
}
