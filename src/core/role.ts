import type { PermissionMode } from "./authority.ts";
import type { ReasoningEffort } from "./model.ts";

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
  maxSteps?: number;
  isolation?: "worktree";
  /** The role that checks each of its results. */
  reviewer?: string;
  /** Started for each agent of this role, and ended with it. */
  mcpServers?: Record<string, McpServer>;
}
