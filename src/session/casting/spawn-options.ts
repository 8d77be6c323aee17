/** A host in plain JavaScript can pass anything, and an option that was ignored could leave a child with more authority than was meant. */
import { inspect } from "node:util";
import { checkSchema } from "../../agent/output.ts";
import { PERMISSION_MODES } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import { REASONING_EFFORTS } from "../../core/model.ts";
import type { SpawnOptions } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import { checkText } from "../../tree/mail.ts";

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

export function checkOptions(parent: Agent, options: SpawnOptions): void {
  checkText(options.message);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(RULES, name)) {
      throw new Refusal(`A spawn has no option ${name}. Its options are: ${Object.keys(RULES).join(", ")}.`);
    }
    const [wanted, holds] = RULES[name as keyof SpawnOptions];
    if (!holds(value)) throw new Refusal(`${name} must be ${wanted}, not ${inspect(value)}.`);
  }
  if (options.outputSchema !== undefined) checkSchema(options.outputSchema);
  if (options.forkTurns && parent.spec.fork?.turns === "all") {
    throw new Refusal("You are a fork, and can't fork again. Do the work yourself, or spawn without fork_turns.");
  }
}
