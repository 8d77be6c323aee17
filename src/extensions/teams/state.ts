/** A team's events, and what they add up to: the board, and the requests that await an answer. */
import type { EventHeader } from "../../core/events.ts";
import { type Address, HOST } from "../../core/paths.ts";
import { beginRun } from "../../core/pending.ts";
import { type Agent, type State, stateSlice } from "../../core/state.ts";

export const ITEM_STATUSES = ["pending", "in_progress", "completed"] as const;
/** How far an item of the board has come. */
export type BoardItemStatus = (typeof ITEM_STATUSES)[number];

/** What a team request asks for. */
export type RequestKind = "shutdown" | "plan";

export interface TeamTypes {
  events: TeamEvents;
  spec: { teammate?: { colour: string; plan_required?: boolean } };
}

interface TeamEvents {
  item_created: { id: number; title: string; body: string };
  /** An item's new status and owner. If `owner` is absent, the item has none. */
  item_updated: Pick<BoardItemState, "id" | "status" | "owner" | "unmerged">;
  item_blocked: { id: number; by: number };
  /** An idle teammate was woken to look at the board. */
  board_offered: unknown;
  /** Owners and leads were told of the items in `unannounced`. */
  items_announced: unknown;
  team_request: { id: string; kind: RequestKind; to: Address; body: string };
  team_response: { id: string; approve: boolean; body?: string };
}

/** An item of the board, as the state has it. */
export interface BoardItemState {
  id: number;
  /** The event that has its description. */
  seq: number;
  title: string;
  status: BoardItemStatus;
  owner?: string;
  /** It is completed, but still blocks others, because its files are only in the worktree of this agent. */
  unmerged?: string;
  /** The event at which it stopped blocking others. */
  finished?: number;
  blocks: Set<BoardItemState>;
  blockedBy: Set<BoardItemState>;
  /** How many of `blockedBy` are not finished. */
  openBlockers: number;
  /** The agents that gave it up. It isn't offered to them again. */
  givenUpBy?: Set<string>;
}

/** A request to shut down or to approve a plan. */
export interface TeamRequest {
  id: string;
  /** The event that has its text. */
  seq: number;
  kind: RequestKind;
  from: Address;
  to: Address;
}

/** A session's teammates, board and open requests. */
export class TeamState {
  readonly members: Agent[] = [];
  readonly items = new Map<number, BoardItemState>();
  /** Pending, with no owner and no obstacle, oldest first. */
  readonly ready = new Set<BoardItemState>();
  /** The event at which an item last became ready. */
  lastReady = 0;
  /** Unfinished items by owner. */
  readonly held = new Map<string, Set<BoardItemState>>();
  /** Completed items by the agent whose merge they wait for. */
  readonly unmerged = new Map<string, Set<BoardItemState>>();
  /** By agent, the items that an undo of its last merge would take back. */
  readonly lastMerged = new Map<string, BoardItemState[]>();
  /** Items that were merged, or left unmerged, since the last announcement. */
  readonly unannounced = new Set<BoardItemState>();
  /** For each teammate that has claimed nothing since, the event of its last offer. */
  readonly offers = new Map<string, number>();
  readonly requests = new Map<string, TeamRequest>();
}

/** The teammates and the board of a session's state. */
export const teamOf = stateSlice(() => new TeamState());

/** It is read-only until its plan is approved. */
export function isPlanning({ spec, maxMode }: Agent): boolean {
  return spec.teammate !== undefined && maxMode === "read-only";
}

/** The items that block it and are not finished. */
export function openBlockersOf({ blockedBy }: Pick<BoardItemState, "blockedBy">): BoardItemState[] {
  return [...blockedBy].filter(({ finished }) => !finished);
}

/** Whether nothing blocks the item. An agent needn't wait for the merge of its own work, since it has those files. */
export function canStart({ unmerged }: TeamState, item: BoardItemState, agent = item.owner): boolean {
  const own = [...(unmerged.get(agent ?? "") ?? [])];
  return item.openBlockers === own.filter((each) => item.blockedBy.has(each)).length;
}

/** The items of others that wait for this one's merge. */
export function waitingFor({ blocks, unmerged }: BoardItemState): BoardItemState[] {
  return unmerged ? [...blocks].filter(({ status, owner }) => status === "pending" && owner !== unmerged) : [];
}

export function foldTeam(state: State, event: EventHeader): void {
  const team = teamOf(state);
  const { agents } = state;
  if (event.agent === HOST && (event.type === "item_created" || event.type === "item_updated")) beginRun(state);
  switch (event.type) {
    case "spawned": {
      const agent = agents.get(event.agent);
      if (!agent?.spec.teammate) break;
      team.members.push(agent);
      agent.kind = "in_process_teammate";
      if (agent.spec.teammate.plan_required) agent.maxMode = "read-only";
      break;
    }
    case "item_created": {
      const { id, seq, title } = event;
      const item: BoardItemState = {
        id,
        seq,
        title,
        status: "pending",
        blocks: new Set(),
        blockedBy: new Set(),
        openBlockers: 0,
      };
      team.items.set(id, item);
      state.hasStartedWork = true;
      updateReady(team, item, seq);
      break;
    }
    case "item_blocked": {
      const [item, blocker] = [team.items.get(event.id), team.items.get(event.by)];
      if (!item || !blocker || item.blockedBy.has(blocker)) break;
      item.blockedBy.add(blocker);
      blocker.blocks.add(item);
      if (!blocker.finished) item.openBlockers++;
      updateReady(team, item, event.seq);
      break;
    }
    case "item_updated": {
      const item = team.items.get(event.id);
      if (item?.owner === event.agent && !event.owner) item.givenUpBy = new Set(item.givenUpBy).add(event.agent);
      if (item) update(team, item, event, event.seq);
      if (event.owner === event.agent) team.offers.delete(event.agent);
      const pending = agents.get(event.agent)?.pending;
      // Each item is a job of its own, so the step limit starts again.
      if (pending && event.status === "completed") pending.steps = 0;
      break;
    }
    case "board_offered":
      team.offers.set(event.agent, event.seq);
      break;
    case "items_announced":
      team.unannounced.clear();
      break;
    case "merged":
      if (event.undone) unmerge(team, event);
      else if (event.files.length > 0) team.lastMerged.set(event.child, finish(team, event.child, event.seq));
      else finish(team, event.child, event.seq);
      break;
    case "team_request": {
      const { id, seq, kind, agent: from, to } = event;
      team.requests.set(id, { id, seq, kind, from, to });
      break;
    }
    case "team_response": {
      const request = team.requests.get(event.id);
      team.requests.delete(event.id);
      const planner = request?.kind === "plan" && agents.get(request.from);
      if (planner && event.approve) planner.maxMode = undefined;
      break;
    }
    case "agent_result":
      // With no branch, it has left nothing to merge.
      if (event.merged || !event.branch) finish(team, event.agent, event.seq);
      for (const item of team.unmerged.get(event.agent) ?? []) team.unannounced.add(item);
      // An interrupted agent is only paused.
      if (!["done", "interrupted"].includes(event.stop_reason)) releaseItems(team, event);
      if (event.stop_reason === "stopped") dropRequests(team, event.agent);
      break;
    case "stopped":
      releaseItems(team, event);
      dropRequests(team, event.agent);
      break;
  }
}

/** Drops a stopped agent's requests, since a late answer would set it to work again. */
function dropRequests({ requests }: TeamState, agent: Address): void {
  for (const { id, from, to } of requests.values()) if (from === agent || to === agent) requests.delete(id);
}

function releaseItems(team: TeamState, { agent, seq }: EventHeader): void {
  for (const item of team.held.get(agent) ?? []) update(team, item, { status: "pending" }, seq);
}

/** Finishes the items that waited for the agent's merge, and returns them. */
function finish(team: TeamState, agent: string, seq: number): BoardItemState[] {
  const items = [...(team.unmerged.get(agent) ?? [])];
  for (const item of items) {
    update(team, item, { ...item, unmerged: undefined }, seq);
    team.unannounced.add(item);
  }
  return items;
}

function unmerge(team: TeamState, { child, seq }: EventHeader<"merged">): void {
  for (const item of team.lastMerged.get(child) ?? []) {
    if (!item.finished) continue;
    update(team, item, { ...item, unmerged: child }, seq);
    team.unannounced.add(item);
  }
  team.lastMerged.delete(child);
}

function update(
  team: TeamState,
  item: BoardItemState,
  next: Pick<BoardItemState, "status" | "owner" | "unmerged">,
  seq: number,
): void {
  const { status, owner, unmerged } = next;
  const isFinished = status === "completed" && !unmerged;
  const change = Number(item.finished !== undefined) - Number(isFinished);
  if (item.owner) team.held.get(item.owner)?.delete(item);
  if (item.unmerged) team.unmerged.get(item.unmerged)?.delete(item);
  if (unmerged) team.unmerged.set(unmerged, (team.unmerged.get(unmerged) ?? new Set()).add(item));
  item.unmerged = unmerged;
  item.finished = isFinished ? (item.finished ?? seq) : undefined;
  item.status = status;
  item.owner = owner;
  if (owner && status !== "completed") team.held.set(owner, (team.held.get(owner) ?? new Set()).add(item));
  updateReady(team, item, seq);
  if (change === 0) return;
  for (const blocked of item.blocks) {
    blocked.openBlockers += change;
    updateReady(team, blocked, seq);
  }
}

function updateReady(team: TeamState, item: BoardItemState, seq: number): void {
  if (item.status !== "pending" || item.owner || item.openBlockers > 0) team.ready.delete(item);
  else if (!team.ready.has(item)) {
    team.ready.add(item);
    team.lastReady = seq;
  }
}
