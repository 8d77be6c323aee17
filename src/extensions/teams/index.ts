import * as z from "zod";
import type { Tool } from "../../core/tool.ts";
import type { SpawnExtension } from "../../tree/tools/spawn-agent.ts";
import type { Tree } from "../../tree/tree.ts";
import { boardCreate, boardList, boardUpdate } from "./tools/board.ts";

const parameters = {
  teammate: z.boolean().optional().describe("It joins the team, and takes items from the board"),
  plan_required: z.boolean().optional().describe("A teammate that is read-only until you approve its plan"),
};

export const spawnTeammates: SpawnExtension<typeof parameters> = {
  parameters,
  wrap:
    (spawn, { teammate, plan_required }) =>
    (origin, options) =>
      spawn(origin, { ...options, teammate, planRequired: plan_required }),
};

export function boardTools(tree: Tree): Tool[] {
  return [boardCreate(tree), boardUpdate(tree), boardList(tree)];
}
