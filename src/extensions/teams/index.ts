/** Teammates, their shared board, and the requests between them and their lead. */
import type { AgentSpec } from "../../core/events.ts";
import type { SpawnParams } from "../../core/spawn.ts";
import type { KernelExtension } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { WorktreesExtension } from "../worktrees/index.ts";
import { catchUpForItems } from "./catch-up.ts";
import { dispatch } from "./dispatch.ts";
import { checkTeamIsOn, HostTeam } from "./host-team.ts";
import { teamOf } from "./state.ts";
import { boardCreate, boardList, boardUpdate } from "./tools/board.ts";
import { teamSendMessage } from "./tools/send-message.ts";

const COLOURS = ["cyan", "magenta", "yellow", "green", "blue", "red"];

const BRIEFING =
  "You are a teammate. When your job is done, take ready items from the board: claim one, do it, mark it completed. Then end your turn; more work will wake you. Don't acknowledge messages. Answer a shutdown_request with a shutdown_response.";
const PLAN_BRIEFING =
  "You are read-only until your lead approves your plan. Send it with send_message as a plan_request.";

export function teams(
  { tree, setup: { settings }, host }: Uses<"tree" | "setup" | "host">,
  { merges }: WorktreesExtension,
): KernelExtension & { forHost: HostTeam } {
  const team = teamOf(tree.state);
  const catchUp = catchUpForItems(tree, merges);
  const tools = settings.team && settings.maxDepth > 0 ? [teamSendMessage, boardCreate, boardUpdate, boardList] : [];
  return {
    name: "teams",
    forHost: new HostTeam(host, settings),
    tools: tools.map((make) => make(tree)),
    requiredTools: (agent) => (isTeammate(agent) ? ["send_message", "board_*"] : []),
    planSpawn({ options }) {
      if (!isTeammate(options)) return undefined;
      checkTeamIsOn(settings);
      const colourNow = () => COLOURS[team.members.length % COLOURS.length] ?? "";
      return {
        idLetter: "t",
        spec: () => ({ teammate: { colour: colourNow(), plan_required: options.planRequired } }),
      };
    },
    briefing: ({ spec: { teammate } }) =>
      teammate ? [BRIEFING, ...(teammate.plan_required ? [PLAN_BRIEFING] : [])] : [],
    beforeTurn: catchUp,
    // An item may have come with the last request's mail, or be claimed by one of the step's calls.
    betweenCalls: catchUp,
    awaitsAnswer: ({ path }) => team.requests.values().some(({ kind, from }) => kind === "plan" && from === path),
    isOnCall: ({ path, spec }) => Boolean(spec.teammate || team.held.get(path)?.size),
    dispatch: () => dispatch(tree),
  };
}

function isTeammate(agent: AgentSpec | SpawnParams): boolean {
  return Boolean(agent.teammate || ("planRequired" in agent && agent.planRequired));
}
