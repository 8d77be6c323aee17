/** A workflow as it is written. A file, the builder and `run_workflow` all give this one shape. */

import * as z from "zod";
import { SPAWN_KEYS } from "../../config/spawn-options.ts";
import { choice, count, isMap, nameList, onOff, seconds, shellCommand, someText as text } from "../../core/values.ts";
import { PATTERNS } from "./patterns.ts";

export const MOST_NODES = 200_000;

/** The parameters of `spawn_agent`. */
export const AGENT_KEYS = {
  prompt: text.describe("The agent's job. It may use {{inputs.name}}, {{item}} and {{node.field}}."),
  ...SPAWN_KEYS,
};

export const NODE_KEYS = {
  ...AGENT_KEYS,
  run: shellCommand.describe("A shell command. Values in {{ }} reach it as environment variables."),
  description: z.string("must be text"),
  needs: nameList.describe("The nodes that must end first. An agent receives their results."),
  for_each: z
    .union([text, z.array(z.unknown())], "must be a list, or name one as in scan.files")
    .describe("Runs once for each element of a list, such as scan.files"),
  shards: count(1).describe("Cuts the list of for_each into this many parts, and runs once for each part"),
  when: text.describe('Runs only if this holds: review.ok, not review.ok, review.grade == "a" or tests.failed > 0'),
  retries: count(0, 100).describe("Further attempts after a failure"),
  timeout: seconds.meta({
    type: ["number", "string"],
    description: "For each attempt: seconds, or like 90s, 5m or 2h",
  }),
  output_schema: z.looseObject({}, "must be a JSON Schema").describe("A JSON Schema that the output must fit"),
  idempotent: onOff.describe("The command may run again after a crash cut it off"),
};

export const WORKFLOW_KEYS = {
  $schema: text,
  name: text,
  description: z.string("must be text"),
  inputs: z
    .record(z.string(), z.unknown(), "must be a map by name")
    .describe("Defaults by name. An input with no value must be given."),
  mode: choice(["automatic", "guided"]).describe("guided: a coordinator decides when each agent starts"),
  pattern: choice(PATTERNS).describe("Adds needs from the order of the nodes"),
  fail_fast: onOff.describe("Stops all nodes at the first failure"),
  token_budget: count(1).describe("A ceiling for all its agents"),
  // Each is checked by itself, so the map needs no copy.
  nodes: z.custom<Record<string, unknown>>(isMap, "must be a map by name"),
};

type Values<Keys extends z.ZodRawShape> = Partial<z.output<z.ZodObject<Keys>>>;

export type Settings = Values<typeof WORKFLOW_KEYS>;
/** The options of `spawn_agent` that an agent node takes. */
export type AgentParameters = Omit<Values<typeof AGENT_KEYS>, "prompt">;

/** What a node's functions and references can see. */
export interface Scope {
  inputs: Record<string, unknown>;
  /** Outputs by node. That of a `for_each` is a list. */
  needs: Record<string, unknown>;
  item?: unknown;
}

/** In the library, these may be functions. */
export const COMPUTED = ["prompt", "run", "for_each", "when"] as const;

export interface NodeSpec extends Omit<Values<typeof NODE_KEYS>, (typeof COMPUTED)[number]> {
  prompt?: string | ((scope: Scope) => string);
  run?: string | ((scope: Scope & { signal: AbortSignal }) => unknown);
  for_each?: string | unknown[] | ((scope: Scope) => unknown);
  when?: string | ((scope: Scope) => unknown);
}

/** For editors. `schema/workflow.json` is a copy. */
export function jsonSchema(): object {
  const node = z
    .strictObject(NODE_KEYS)
    .partial()
    .meta({ oneOf: [{ required: ["prompt"] }, { required: ["run"] }] });
  const file = z
    .strictObject(WORKFLOW_KEYS)
    .partial()
    .extend({ nodes: z.record(z.string(), node) });
  return z.toJSONSchema(file.meta({ title: "Covey workflow" }), { io: "input", target: "draft-7" });
}
