import { isDeepStrictEqual } from "node:util";
import type { JSONSchema7 } from "@ai-sdk/provider";
import * as z from "zod";
import { messageOf, Refusal } from "../../core/errors.ts";
import { REASONING_EFFORTS } from "../../core/model.ts";
import { NO_CHECK, type Spawn, type Spawned, type SpawnOptions } from "../../core/spawn.ts";
import { tool } from "../../tools/tool.ts";
import { howResultComes } from "../mail.ts";
import type { Tree } from "../tree.ts";
import { wait } from "../wait.ts";
import { statusesOf } from "./report.ts";

/**
 * Some models fill in every parameter: with its default if the schema names one, and otherwise at random. So each
 * has a value that is read as leaving it out.
 */
function optional<Value, const Blank extends Value>(schema: z.ZodType<Value>, blank: Blank) {
  type Given = Blank extends string ? Exclude<Value, Blank> : Value;
  return schema
    .meta({ ...schema.meta(), default: blank })
    .transform((value) => (isDeepStrictEqual(value, blank) ? undefined : (value as Given)))
    .optional();
}

const forkTurns = z.coerce
  .string()
  .refine((turns) => /^(none|all|\d+)$/.test(turns), 'must be "none", "all" or a number of turns')
  .describe('Usually "none". If it needs this conversation: "all" (cached) or a number of last turns');

export const spawnParameters = z.object({
  message: z.string().describe("Its job in full: it sees nothing else"),
  task_name: z.string().optional(),
  agent_type: optional(z.string().describe("A listed role"), "default"),
  fork_turns: optional(forkTurns, "none"),
  model: optional(z.string(), "default"),
  reasoning_effort: optional(z.enum(["default", ...REASONING_EFFORTS]), "default"),
  tools: optional(z.array(z.string()).describe("Replaces the role's"), ["default"]),
  token_budget: optional(z.int().nonnegative().describe("0: the usual share"), 0),
  isolation: optional(z.enum(["none", "worktree"]).describe("Its own copy of the files"), "none"),
  merge: optional(z.boolean().describe("Merge its worktree when it is done"), false),
  check: optional(z.string().describe("A shell command that its work must pass"), ""),
  output_schema: optional(z.looseObject({}).describe("JSON Schema for its answer"), {}),
  run_in_background: optional(z.boolean().describe("false: wait here for its result"), true),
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
    isolation: optional(
      z.enum(["none", "worktree", "remote"]).describe("Its own copy of the files, here or on a worker"),
      "none",
    ),
  },
  wrap: (spawn) => spawn,
};

/** For a session with no `bash` tool, where a check would be a model's way to a shell. */
export const spawnUnchecked: SpawnExtension = {
  parameters: {},
  wrap: (spawn) => (origin, options) => {
    if (options.check) throw new Refusal(NO_CHECK);
    return spawn(origin, options);
  },
};

export const spawnAgent = (tree: Tree, plainSpawn: Spawn, extensions: SpawnExtension[]) =>
  tool({
    name: "spawn_agent",
    description: "Start a child agent on one job. Returns its path at once; its result comes later.",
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
      const started = `Started ${child.path} (id ${id})${where}.`;
      // Told only that it started, a small model makes its result up.
      let text = `${started} It has no result yet: call wait_agent to get it.`;
      if (input.run_in_background === false) {
        const { reason } = await wait(tree, { waiter: agent, targets: [child], call, signal, foreground: true });
        text =
          reason === "done"
            ? ""
            : `${started} It is still at work, now in the background. ${howResultComes(tree, parent)}`;
      }
      return { text, statuses: statusesOf(tree, [child]) };
    },
  });
