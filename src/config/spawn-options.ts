/** Each option of a spawn is defined once here: for programs, as a parameter of `spawn_agent`, and as a workflow's key. */
import { inspect, isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { PERMISSION_MODES } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { REASONING_EFFORTS } from "../core/model.ts";
import { checkKeys } from "../core/options.ts";
import type { SpawnParams } from "../core/spawn.ts";
import { brief } from "../core/text.ts";
import { choice, count, nameList, onOff, shellCommand, someText } from "../core/values.ts";
import type { Settings } from "./settings.ts";

type Features = Partial<Pick<Settings, "team" | "temporal">>;

interface SpawnOption {
  /** What a program must give. */
  schema: z.ZodType;
  /** Its name for a model and in a workflow. Absent: only programs can give it. */
  key?: string;
  /** What a model is told of it. */
  help?: string;
  /** The default that models are shown. Some send every parameter, so this value counts as leaving it out. */
  blank?: unknown;
  /** What a model may send, if that differs from `schema`. Returning undefined hides the parameter. */
  inCall?(features: Features): z.ZodType | undefined;
  /** Reads it as people write it in a workflow. */
  inFile?: z.ZodType;
}

const text = z.string("must be a string");
const flag = z.boolean("must be true or false");
const object = z.looseObject({}, "must be an object");
const oneOf = (values: readonly string[]) => z.enum(values, `must be one of ${values.join(", ")}`);
const positive = (message: string) => z.int(message).positive(message);
const inTeam = ({ team }: Features) => (team ? flag : undefined);
const TURNS = /^(none|all|\d+)$/;

const SPAWN_OPTIONS = {
  message: { schema: text, key: "message", help: "Its job in full: it sees nothing else" },
  name: { schema: text, key: "task_name", inFile: someText.describe("The agent's name; by default the node's") },
  role: {
    schema: text,
    key: "agent_type",
    help: "A listed role",
    blank: "default",
    inFile: someText.describe("A role"),
  },
  forkTurns: {
    schema: z.union(
      [z.literal("all"), positive('must be "all" or a whole number above 0')],
      'must be "all" or a whole number above 0',
    ),
    key: "fork_turns",
    help: 'Usually "none". If it needs this conversation: "all" (cached) or a number of last turns',
    blank: "none",
    inCall: () => z.coerce.string().refine((turns) => TURNS.test(turns), 'must be "none", "all" or a number of turns'),
    inFile: z
      .union([z.string().regex(TURNS), count(0).transform(String)], "must be none, all or a number")
      .describe("How much of its starter's history the agent gets"),
  },
  model: { schema: text, key: "model", blank: "default", inFile: someText.describe("provider/id") },
  reasoningEffort: {
    schema: oneOf(REASONING_EFFORTS),
    key: "reasoning_effort",
    blank: "default",
    inCall: () => z.enum(["default", ...REASONING_EFFORTS]),
    inFile: choice(REASONING_EFFORTS),
  },
  tools: {
    schema: z.array(z.string("must be a list of names"), "must be a list of names"),
    key: "tools",
    help: "Replaces the role's",
    blank: ["default"],
    inFile: nameList.describe("Replaces the role's tools"),
  },
  tokenBudget: {
    schema: positive("must be a whole number above 0"),
    key: "token_budget",
    help: "0: the usual share",
    blank: 0,
    inCall: () => z.int().nonnegative(),
    inFile: count(1).describe("A ceiling for all its attempts, or for those of each element"),
  },
  isolation: {
    schema: oneOf(["worktree", "remote"]),
    key: "isolation",
    blank: "none",
    inCall: ({ temporal }) =>
      temporal
        ? z.enum(["none", "worktree", "remote"]).describe("Its own copy of the files, here or on a worker")
        : z.enum(["none", "worktree"]).describe("Its own copy of the files"),
    inFile: choice(["worktree", "remote"]).describe("Gives the agent its own copy of the files, here or on a worker"),
  },
  merge: {
    schema: flag,
    key: "merge",
    help: "Merge its worktree when it is done",
    blank: false,
    inFile: onOff.describe("Merges the worktree when the agent is done"),
  },
  check: {
    schema: text,
    key: "check",
    help: "A shell command that its work must pass",
    blank: "",
    inFile: shellCommand.describe("A shell command that the agent's work must pass"),
  },
  outputSchema: { schema: object, key: "output_schema", help: "JSON Schema for its answer", blank: {} },
  teammate: {
    schema: flag,
    key: "teammate",
    help: "It joins the team, and takes items from the board",
    inCall: inTeam,
  },
  planRequired: {
    schema: flag,
    key: "plan_required",
    help: "A teammate that is read-only until you approve its plan",
    inCall: inTeam,
  },
  permissions: { schema: oneOf(PERMISSION_MODES) },
  checkEnv: { schema: object },
} as const satisfies Record<keyof SpawnParams, SpawnOption>;

type Table = typeof SPAWN_OPTIONS;
type InFile = {
  -readonly [Name in keyof Table as Table[Name] extends { key: infer Key extends string; inFile: unknown }
    ? Key
    : never]: Table[Name] extends { inFile: infer Schema } ? Schema : never;
};

const ALL = Object.entries(SPAWN_OPTIONS) as [keyof SpawnParams, SpawnOption][];
const NAMES = ALL.map(([name]) => name);

/** The keys of a workflow's agent node. */
export const SPAWN_KEYS = Object.fromEntries(
  ALL.flatMap(([, { key, inFile }]) => (inFile ? [[key, inFile]] : [])),
) as InFile;

/** A host in plain JavaScript can pass anything. */
export function checkSpawnOptions(options: SpawnParams): void {
  checkKeys("spawn", options, NAMES);
  for (const [name, { schema }] of ALL) {
    const value = options[name];
    const [issue] = (value !== undefined && schema.safeParse(value).error?.issues) || [];
    if (!issue) continue;
    const given = brief(inspect(value, { depth: 0, breakLength: Infinity }));
    throw new Refusal(`${name} ${issue.message}, not ${given}.`);
  }
}

/** The parameters of `spawn_agent`. Those of a feature that is off are left out, to save tokens. */
export function spawnParameters(features: Features): Record<string, z.ZodType> {
  const parameters = ALL.flatMap(([name, { key, schema, inCall, help, blank }]) => {
    const sent = inCall ? inCall(features) : schema;
    if (!key || !sent) return [];
    const described = help ? sent.describe(help) : sent;
    return [[key, name === "message" ? described : optional(described, blank)]];
  });
  return Object.fromEntries(parameters);
}

export function optional<Value>(schema: z.ZodType<Value>, blank?: Value): z.ZodType<Value | undefined> {
  if (blank === undefined) return schema.optional();
  return schema
    .meta({ ...schema.meta(), default: blank })
    .transform((value) => (isDeepStrictEqual(value, blank) ? undefined : value))
    .optional();
}

/** From the parsed parameters of a call, or the keys of a node. */
export function spawnOptionsOf(values: Record<string, unknown>): SpawnParams {
  const given = ALL.flatMap(([name, { key }]) => (key && values[key] !== undefined ? [[name, values[key]]] : []));
  const { forkTurns, ...options } = Object.fromEntries(given);
  const turns = forkTurns === "all" ? forkTurns : Number(forkTurns);
  return turns ? { ...options, forkTurns: turns } : options;
}
