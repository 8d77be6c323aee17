import type { PermissionMode } from "./authority.ts";
import { Refusal } from "./errors.ts";
import type { ReasoningEffort } from "./model.ts";

/** An MCP server: a command to start, or a URL. */
export type McpServer = (
  | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | { url: string; headers?: Record<string, string> }
) & {
  /** The server's own names of the tools to offer. Absent: all. */
  tools?: string[];
  withoutTools?: string[];
};

/** A named agent definition. */
export interface Role {
  name: string;
  /** Tells a delegating model when to pick it. */
  description: string;
  prompt?: string;
  /** Where it was defined; absent for built-in roles and those given as objects. */
  file?: string;
  /** `provider/id`. Absent: the parent's. */
  model?: string;
  reasoningEffort?: ReasoningEffort;
  /** Covey's tool names; a trailing `*` matches any ending. Absent: all but those that delegate. */
  tools?: string[];
  /** Taken away from `tools`. */
  withoutTools?: string[];
  /** Can only narrow the parent's mode. */
  permissions?: PermissionMode;
  /** What executes its turns: `covey`, `pi`, `codex` or `acp:COMMAND`. Absent: the session's setting. */
  runner?: string;
  maxSteps?: number;
  isolation?: "worktree" | "remote";
  /** The role that checks each of its results. */
  reviewer?: string;
  /** Started for each agent of this role, and ended with it. */
  mcpServers?: Record<string, McpServer>;
}

/** Whether a list such as a role's `tools` has this name. A trailing `*` matches any ending. */
export function matches(patterns: string[] | undefined, name: string): boolean {
  return (patterns ?? []).some((each) => (each.endsWith("*") ? name.startsWith(each.slice(0, -1)) : name === each));
}

/** The model of an agent for which Covey names none, so that its runner picks one. */
export const UNNAMED_MODEL = "default";

export interface RunnerChoice {
  kind: "covey" | "pi" | "codex" | "acp";
  program: string;
  args: string[];
}

/** Spaces separate the words of a command, except within quotes. No shell reads it. */
export function parseRunner(text: string): RunnerChoice {
  const name = text.trim().toLowerCase();
  if (name === "covey" || name === "pi" || name === "codex") return { kind: name, program: name, args: [] };
  const word = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
  const [, command = ""] = /^\s*acp\s*:(.*)$/is.exec(text) ?? [];
  const [program, ...args] = (command.match(word) ?? []).map((each) => each.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  if (command.replace(word, "").trim()) throw new Refusal("A quote in the runner's command isn't closed.");
  if (!program) throw new Refusal('A runner is covey, pi, codex, or acp: with a command, as in "acp:opencode acp".');
  return { kind: "acp", program, args };
}

/** Whether the runner is a command line, which needs trust if a repository names it. */
export function namesCommand(runner = ""): boolean {
  return /^\s*acp/i.test(runner);
}

/** Whether the role's agents run in another program, and so may name a model that only it knows. */
export function hasOwnModels(role: Role | undefined, settings: { runner: string }): boolean {
  return isProgram(role?.runner ?? settings.runner);
}

/** Whether the runner is another program, and not Covey's own loop. */
export function isProgram(runner = "covey"): boolean {
  return parseRunner(runner).kind !== "covey";
}
