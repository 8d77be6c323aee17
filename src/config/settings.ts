/** Each setting is defined once here. Its flag, `COVEY_*` variable, config key and library option follow from that. */
import * as z from "zod";
import { narrower, PERMISSION_MODES, type PermissionMode } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { REASONING_EFFORTS, type ReasoningEffort } from "../core/model.ts";
import { didYouMean } from "../core/nearest.ts";
import { namesCommand } from "../core/role.ts";
import type { Environment } from "../core/shell.ts";
import { amount, choice, count, numeric, onOff, plain, rules, runner, seconds, text } from "../core/values.ts";

/** What flags, `COVEY_*` variables, config files and library options can all set. */
export interface Settings {
  /** `provider/id`. By default that of the first key found. */
  model?: string;
  /** The server of the model's provider. */
  baseUrl?: string;
  /** In tokens, for a model that Covey doesn't know. */
  contextWindow?: number;
  /** How long the model thinks. */
  reasoningEffort?: ReasoningEffort;
  /** The root's role. */
  role: string;
  /** What runs children: `covey`, `pi`, `codex` or `acp:COMMAND`. */
  runner: string;
  /** The root has only the tools to delegate. */
  coordinator: boolean;
  /** Adds teammates and a shared board. A string is the team's name. */
  team: boolean | string;
  /** The widest mode of any agent. */
  permissions: PermissionMode;
  /** Rules that allow without asking, such as `bash(npm test*)`. */
  allow: string[];
  /** Rules that ask in every mode, such as `bash(git push)`. */
  ask: string[];
  /** Rules that refuse in every mode, such as `read(.env)`. */
  deny: string[];
  /** Tokens for a whole run. */
  budget: number;
  /** Dollars for a whole run. */
  budgetUsd?: number;
  /** What a cached input token counts against a budget, from 0 to 1. */
  cachedWeight: number;
  /** Agents at work at once. */
  maxRunning: number;
  /** What becomes of a spawn past `maxRunning`. */
  whenFull: "queue" | "reject";
  /** Levels below the root. 0 removes the tools to delegate. */
  maxDepth: number;
  /** Agents that models may start in a run. */
  maxAgents: number;
  /** Follow-ups in a row between two agents that do no work. */
  maxChatter: number;
  /** Model requests in a turn. */
  maxSteps: number;
  /** Whether results wake a parent, or stay until it calls `wait_agent`. */
  delivery: "push" | "on-wait";
  /** Seconds until foreground work moves to the background. */
  backgroundAfter: number;
  /** Seconds until a request with no decision is denied. */
  approvalTimeout?: number;
  /** Seconds for a tool with no limit of its own. */
  toolTimeout: number;
  /** Seconds that a model may stay silent. */
  streamTimeout: number;
  /** Further attempts after a provider's temporary failure. */
  retries: number;
  /** Keeps notes on the project for later sessions. */
  dream: boolean;
  /** A command that runs in each new worktree. */
  worktreeSetup?: string;
  /** A command that makes a worktree in place of git. */
  worktreeCommand?: string;
  /** The address of the Temporal server for remote agents. */
  temporal?: string;
  /** The git remote that carries remote agents' files. */
  gitRemote?: string;
}

export type SettingName = keyof Settings;

export interface Setting<Value = unknown> {
  schema: z.ZodType<Value>;
  /** What the flag takes, for its help, in brackets if it may be left out. Absent for a switch. */
  value?: string;
  help: string;
  /** Whether a repository's config needs the user's trust to set this in place of `otherwise`. */
  needsTrust?(value: NonNullable<Value>, otherwise: Value): boolean;
}

const ALWAYS = () => true;
const IF_HIGHER = (value: number, otherwise?: number) => otherwise !== undefined && value > otherwise;

export const SETTINGS: { [Name in SettingName]: Setting<Settings[Name]> } = {
  model: { schema: text.optional(), value: "provider/id", help: "the model; by default that of the first key found" },
  baseUrl: { schema: text.optional(), value: "url", help: "the server of the model's provider", needsTrust: ALWAYS },
  contextWindow: { schema: count(1024).optional(), value: "tokens", help: "for a model that Covey doesn't know" },
  reasoningEffort: {
    schema: choice(REASONING_EFFORTS).optional(),
    value: "effort",
    help: REASONING_EFFORTS.join(", "),
  },
  role: { schema: text.default("default"), value: "name", help: "the root agent's role" },
  runner: {
    schema: runner.default("covey"),
    value: "name",
    help: "what runs children: covey, pi, codex or acp:COMMAND",
    needsTrust: namesCommand,
  },
  coordinator: { schema: onOff.default(false), help: "give the root only the tools to delegate" },
  team: { schema: z.union([onOff, text]).default(false), value: "[name]", help: "add teammates and a shared board" },
  permissions: {
    schema: choice(PERMISSION_MODES).default("workspace"),
    value: "mode",
    help: PERMISSION_MODES.join(", "),
    needsTrust: (value, otherwise) => narrower(value, otherwise) !== value,
  },
  allow: {
    schema: rules.default([]),
    value: "rule",
    help: 'allow without asking, as in "bash(npm test*)"',
    needsTrust: ALWAYS,
  },
  ask: { schema: rules.default([]), value: "rule", help: 'ask in every mode, as in "bash(git push)"' },
  deny: { schema: rules.default([]), value: "rule", help: 'refuse in every mode, as in "read(.env)"' },
  budget: { schema: count(1).default(10_000_000), value: "tokens", help: "for a whole run", needsTrust: IF_HIGHER },
  budgetUsd: { schema: amount.optional(), value: "dollars", help: "cap a run by price as well", needsTrust: IF_HIGHER },
  cachedWeight: {
    schema: numeric(z.number().min(0).max(1)).default(0.1),
    value: "share",
    help: "what a cached input token counts",
    needsTrust: (value, otherwise) => value < otherwise,
  },
  maxRunning: { schema: count(1).default(16), value: "n", help: "agents at work at once" },
  whenFull: {
    schema: choice(["queue", "reject"]).default("queue"),
    value: "action",
    help: "queue or reject further spawns",
  },
  maxDepth: { schema: count(0).default(3), value: "n", help: "levels below the root; 0 for no delegation" },
  maxAgents: { schema: count(0).default(200), value: "n", help: "agents that models may start in a run" },
  maxChatter: {
    schema: count(1).default(12),
    value: "n",
    help: "follow-ups in a row between two agents that do no work",
  },
  maxSteps: { schema: count(1).default(200), value: "n", help: "model requests in a turn" },
  delivery: {
    schema: choice(["push", "on-wait"]).default("push"),
    value: "mode",
    help: "push results, or keep them for on-wait",
  },
  backgroundAfter: {
    schema: seconds.default(120),
    value: "seconds",
    help: "when foreground work moves to the background",
  },
  approvalTimeout: { schema: seconds.optional(), value: "seconds", help: "when a request with no decision is denied" },
  toolTimeout: { schema: seconds.default(600), value: "seconds", help: "for a tool with no limit of its own" },
  streamTimeout: { schema: seconds.default(300), value: "seconds", help: "how long a model may stay silent" },
  retries: { schema: count(0).default(5), value: "n", help: "quick attempts after a passing fault; 0 never waits" },
  dream: { schema: onOff.default(false), help: "keep notes on this project for later sessions", needsTrust: ALWAYS },
  worktreeSetup: { schema: text.optional(), value: "command", help: "runs in each new worktree", needsTrust: ALWAYS },
  worktreeCommand: {
    schema: text.optional(),
    value: "command",
    help: "makes a worktree in place of git",
    needsTrust: ALWAYS,
  },
  temporal: { schema: text.optional(), value: "address", help: "the server for remote agents", needsTrust: ALWAYS },
  gitRemote: { schema: text.optional(), value: "url", help: "carries remote agents' files", needsTrust: ALWAYS },
};

const NAMES = Object.keys(SETTINGS) as SettingName[];

export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

export function variableOf(name: string): string {
  return `COVEY_${flagOf(name).slice(2).replaceAll("-", "_").toUpperCase()}`;
}

/** Checks one source's values. Keys may have any case, dashes or underscores. `others` are further keys to suggest. */
export function parseSettings(
  values: Record<string, unknown>,
  label: (key: string) => string,
  others: string[] = [],
): Partial<Settings> {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    given.map(([key, value]) => {
      const name = NAMES.find((each) => plain(each) === plain(key));
      if (!name) {
        if (plain(key).endsWith("apikey"))
          throw new Refusal(`${label(key)} is not a setting. A key comes from a variable, such as ANTHROPIC_API_KEY.`);
        throw new Refusal(`${label(key)} is not a setting. ${didYouMean(key, [...NAMES, ...others])}`.trimEnd());
      }
      const [twin = key] = given.find(([other]) => plain(other) === plain(key)) ?? [];
      if (twin !== key) throw new Refusal(`${label(key)} is also set as "${twin}". Keep one.`);
      const parsed = SETTINGS[name].schema.safeParse(value);
      if (parsed.success) return [name, parsed.data];
      throw new Refusal(`${label(key)} can't be ${JSON.stringify(value)}: ${parsed.error.issues[0]?.message}.`);
    }),
  );
}

export function settingsFromEnv(env: Environment): Partial<Settings> {
  return parseSettings(Object.fromEntries(NAMES.map((name) => [name, env[variableOf(name)] || undefined])), variableOf);
}

/** Later sources win, except that rules add up. */
export function mergeSettings(...sources: Partial<Settings>[]): Partial<Settings> {
  const all = (name: "allow" | "ask" | "deny") => [...new Set(sources.flatMap((source) => source[name] ?? []))];
  return Object.assign({}, ...sources, { allow: all("allow"), ask: all("ask"), deny: all("deny") });
}

export function withDefaults(settings: Partial<Settings>): Settings {
  const entries = NAMES.map((name) => [name, settings[name] ?? SETTINGS[name].schema.parse(undefined)]);
  return Object.fromEntries(entries);
}
