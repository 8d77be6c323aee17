import type { JSONSchema7 } from "@ai-sdk/provider";
import * as z from "zod";
import { messageOf, Refusal } from "../../core/errors.ts";
import { REASONING_EFFORTS } from "../../core/model.ts";
import type { Spawn, Spawned, SpawnOptions } from "../../core/spawn.ts";
import type { Tree } from "../../tree/tree.ts";
import { wait } from "../../tree/wait.ts";
import { tool } from "../tool.ts";
import { statusesOf } from "./report.ts";

export const spawnParameters = z.object({
  message: z.string().describe("The whole brief"),
  task_name: z.string().optional(),
  agent_type: z.string().optional().describe('"default" or a listed role'),
  fork_turns: z.coerce
    .string()
    .refine((turns) => /^(none|all|\d+)$/.test(turns), 'must be "none", "all" or a number of turns')
    .optional()
    .describe('"none" (default), "all" (it gets your whole history, cheaply) or a number of last turns'),
  model: z.string().optional(),
  reasoning_effort: z.enum(REASONING_EFFORTS).optional(),
  tools: z.array(z.string()).optional().describe("Replaces the role's"),
  token_budget: z.int().positive().optional(),
  isolation: z.enum(["worktree"]).optional().describe("Its own copy of the files"),
  merge: z.boolean().optional().describe("Merge its worktree when it is done"),
  check: z.string().optional().describe("A shell command that its work must pass"),
  output_schema: z.looseObject({}).optional().describe("JSON Schema for its answer"),
  run_in_background: z.boolean().optional().describe("false: wait here for its result"),
});

export function spawnOptionsOf(input: z.output<typeof spawnParameters>): SpawnOptions {
  const { message, model, tools, isolation, merge, check, fork_turns } = input;
  return {
    message,
    model,
    tools,
    isolation,
    merge,
    check,
    name: input.task_name,
    role: input.agent_type,
    forkTurns: fork_turns === "all" ? "all" : Number(fork_turns) || undefined,
    reasoningEffort: input.reasoning_effort,
    tokenBudget: input.token_budget,
    outputSchema: input.output_schema as JSONSchema7 | undefined,
  };
}

export type Start = (...args: Parameters<Spawn>) => Pick<Spawned, "accepted">;

/** Parameters that a feature adds while it is on. */
export interface SpawnExtension<Shape extends z.ZodRawShape = z.ZodRawShape> {
  parameters: Shape;
  wrap(spawn: Start, input: z.output<z.ZodObject<Shape>>): Start;
}

export const spawnRemotely: SpawnExtension = {
  parameters: {
    isolation: z.enum(["worktree", "remote"]).optional().describe("Its own copy of the files, here or on a worker"),
  },
  wrap: (spawn) => spawn,
};

export const spawnAgent = (tree: Tree, plainSpawn: Spawn, extensions: SpawnExtension[]) =>
  tool({
    name: "spawn_agent",
    description: "Start a child agent on a job. Returns its path at once; its result comes later as a notification.",
    effect: "journal",
    input: spawnParameters.extend(Object.assign({}, ...extensions.map(({ parameters }) => parameters)) as object),
    async run(input, { agent, call, signal }) {
      const parent = tree.registry.find(agent);
      const spawn = extensions.reduce<Start>((inner, extension) => extension.wrap(inner, input), plainSpawn);
      const start = async () => await spawn({ parent, owner: agent, call, signal }, spawnOptionsOf(input)).accepted;
      const child = await start().catch((error) => {
        // Small models take any answer to this call for a started child.
        throw new Refusal(`No child was started. ${messageOf(error)}`);
      });
      const { id, remote } = child.spec;
      const where = remote ? ` as the Temporal workflow ${remote.workflow}, ${remote.link}` : "";
      let text = `Started ${child.path} (id ${id})${where}.`;
      if (input.run_in_background === false) {
        const { reason } = await wait(tree, { waiter: agent, targets: [child], call, signal, foreground: true });
        text = reason === "done" ? "" : `${text} It is still at work, now in the background. You will be notified.`;
      }
      return { text, statuses: statusesOf(tree, [child]) };
    },
  });
