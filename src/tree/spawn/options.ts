/** What a spawn's options must be. A host in plain JavaScript can pass anything. */

import { inspect } from "node:util";
import { checkSchema } from "../../agent/output.ts";
import type { Settings } from "../../config/settings.ts";
import { PERMISSION_MODES } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { REASONING_EFFORTS } from "../../core/model.ts";
import { checkKeys } from "../../core/options.ts";
import type { SpawnOptions } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { brief } from "../../core/text.ts";
import { checkText } from "../mail.ts";

type Rule = [wanted: string, holds: (value: unknown) => boolean];

const isCount = (value: unknown) => Number.isInteger(value) && Number(value) > 0;
const oneOf = (values: readonly unknown[]): Rule => [`one of ${values.join(", ")}`, (value) => values.includes(value)];
const TEXT: Rule = ["a string", (value) => typeof value === "string"];
const FLAG: Rule = ["true or false", (value) => typeof value === "boolean"];
const OBJECT: Rule = ["an object", (value) => typeof value === "object" && value !== null];

const RULES: Record<keyof SpawnOptions, Rule> = {
  message: TEXT,
  name: TEXT,
  role: TEXT,
  model: TEXT,
  reasoningEffort: oneOf(REASONING_EFFORTS),
  tools: ["a list of names", (value) => Array.isArray(value) && value.every((name) => typeof name === "string")],
  permissions: oneOf(PERMISSION_MODES),
  forkTurns: ['"all" or a whole number above 0', (value) => value === "all" || isCount(value)],
  tokenBudget: ["a whole number above 0", isCount],
  isolation: oneOf(["worktree", "remote"]),
  merge: FLAG,
  check: TEXT,
  checkEnv: OBJECT,
  outputSchema: OBJECT,
  teammate: FLAG,
  planRequired: FLAG,
};
const NAMES = Object.keys(RULES) as (keyof SpawnOptions)[];

export function checkOptions(parent: Agent, options: SpawnOptions): void {
  checkKeys("spawn", options, NAMES);
  for (const name of NAMES) {
    const [wanted, holds] = RULES[name];
    const value = options[name];
    if (value === undefined || holds(value)) continue;
    throw new Refusal(`${name} must be ${wanted}, not ${brief(inspect(value, { depth: 0, breakLength: Infinity }))}.`);
  }
  checkText(options.message);
  if (options.outputSchema !== undefined) checkSchema(options.outputSchema);
  if (options.forkTurns && parent.spec.fork?.turns === "all") {
    throw new Refusal("You are a fork, and can't fork again. Do the work yourself, or spawn without fork_turns.");
  }
}

export function checkTeamIsOn({ team }: Settings): void {
  if (!team) throw new Refusal("Teammates and the board need the option team, or --team.");
}
