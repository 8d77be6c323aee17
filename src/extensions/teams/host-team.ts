import type { Settings } from "../../config/settings.ts";
import { Refusal } from "../../core/errors.ts";
import { checkKeys } from "../../core/options.ts";
import { HOST } from "../../core/paths.ts";
import type { Host } from "../../tree/host.ts";
import type { Tree } from "../../tree/tree.ts";
import { type BoardItemChange, createItem, type NewBoardItem, updateItem } from "./board.ts";
import { requestShutdown, respond } from "./requests.ts";
import { type BoardItemState, type BoardItemStatus, teamOf } from "./state.ts";

/** One entry of the team's board. */
export interface BoardItem {
  id: number;
  title: string;
  status: BoardItemStatus;
  owner?: string;
  /** It is completed, but blocks others until the work of this agent is merged. */
  unmerged?: string;
  blocks: number[];
  blocked_by: number[];
}

/** The host as a team's lead. */
export class HostTeam {
  readonly #host: Host;
  readonly #tree: Tree;
  readonly #settings: Settings;

  /** @internal */
  constructor(host: Host, settings: Settings) {
    this.#host = host;
    this.#tree = host.tree;
    this.#settings = settings;
  }

  /** Every teammate so far, also those that have shut down. */
  members(): { path: string; colour?: string }[] {
    return teamOf(this.#tree.state).members.map(({ path, spec }) => ({ path, colour: spec.teammate?.colour }));
  }

  /** The whole board, oldest first. */
  items(): BoardItem[] {
    return [...teamOf(this.#tree.state).items.values()].map(viewOf);
  }

  /** Its owner, or else an idle teammate, is woken once it can start. */
  createItem(item: NewBoardItem): BoardItem {
    checkKeys("createItem", item, ["title", "description", "owner", "blockedBy"]);
    return viewOf(this.#act(() => createItem(this.#tree, HOST, item)));
  }

  /** Throws, and changes nothing, if the item can't be taken or the change would make a cycle. */
  updateItem(id: number, change: BoardItemChange): BoardItem {
    checkKeys("updateItem", change, ["status", "owner", "addBlocks", "addBlockedBy"]);
    return viewOf(this.#act(() => updateItem(this.#tree, HOST, id, change)));
  }

  /** Resolves once the teammate has ended its turn. One that gave no answer has not approved. */
  async requestShutdown(target: string, why = "Please shut down."): Promise<{ approved: boolean; reason?: string }> {
    const { registry, journal, state } = this.#tree;
    const [teammate, from] = [registry.find(target), state.seq];
    const id = this.#act(() => requestShutdown(this.#tree, HOST, teammate, why));
    await this.#host.wait([teammate], {});
    for (const event of journal.eventsOf(teammate.path, { from })) {
      if (event.type === "team_response" && event.id === id) return { approved: event.approve, reason: event.body };
    }
    return { approved: false };
  }

  /** The plans of your own teammates that await your answer. */
  plans(): { id: string; from: string; plan: string }[] {
    const { state, journal } = this.#tree;
    const open = [...teamOf(state).requests.values()].filter(({ to }) => to === HOST);
    return open.map(({ id, from, seq }) => ({ id, from, plan: journal.event<"team_request">(seq).body }));
  }

  /** A yes lets the teammate write. A no needs `feedback`. */
  answerPlan(id: string, { approve, feedback }: { approve: boolean; feedback?: string }): void {
    this.#act(() => respond(this.#tree, HOST, { id, kind: "plan", approve, text: feedback }));
  }

  #act<T>(action: () => T): T {
    checkTeamIsOn(this.#settings);
    return this.#host.start(action);
  }
}

function viewOf({ id, title, status, owner, unmerged, blocks, blockedBy }: BoardItemState): BoardItem {
  const ids = (items: Set<BoardItemState>) => [...items].map((item) => item.id);
  return { id, title, status, owner, unmerged, blocks: ids(blocks), blocked_by: ids(blockedBy) };
}

/** @internal */
export function checkTeamIsOn({ team }: Settings): void {
  if (!team) throw new Refusal("Teammates and the board need the option team, or --team.");
}
