import type { JSONSchema7 } from "@ai-sdk/provider";
import type { PermissionMode } from "./authority.ts";
import type { MailOptions } from "./events.ts";
import type { ReasoningEffort } from "./model.ts";
import type { Address } from "./paths.ts";
import type { Agent } from "./state.ts";

/** `SpawnOptions` as plain data, with the output schema as JSON Schema. Hooks and the journal get this form. */
export interface SpawnParams {
  message: string;
  /** The last part of its path. A missing one is made up, and one in use gets a suffix. */
  name?: string;
  role?: string;
  model?: string;
  reasoningEffort?: ReasoningEffort;
  /** Replaces the role's list. */
  tools?: string[];
  /** Can only narrow the parent's mode. */
  permissions?: PermissionMode;
  /** Start from the parent's history: all of it exactly, or a digest of that many last turns. */
  forkTurns?: "all" | number;
  tokenBudget?: number;
  isolation?: "worktree" | "remote";
  /** Bring its worktree into the parent's workspace when it is done. */
  merge?: boolean;
  /** A shell command that its work must pass. */
  check?: string;
  /** Added to the environment of `check`. */
  checkEnv?: Record<string, string>;
  outputSchema?: JSONSchema7;
  /** It joins the team. */
  teammate?: boolean;
  /** A teammate that is read-only until its plan is approved. */
  planRequired?: boolean;
}

/** The outcome of other work, which reads like a result. */
export interface Report extends Pick<MailOptions, "labels"> {
  from: string;
  status: string;
  text: string;
}

/** On whose behalf a child is started. */
export interface Origin extends Pick<MailOptions, "labels"> {
  parent: Agent;
  owner: Address;
  /** A repeat with the same parent and call finds the same child. */
  call?: string;
  /** Exempts the child from the limits on depth and number, as reviewers and supervisors are. */
  unlimited?: boolean;
  /** Delivered ahead of its job. */
  reports?: Report[];
  signal: AbortSignal;
}

export interface Spawned {
  path: string;
  id: string;
  /** Rejects, with nothing left behind, if its workspace can't be made. */
  accepted: Promise<Agent>;
}

/** Starts a child. Throws a `Refusal` for any fault that can be found at once. */
export type Spawn = (origin: Origin, options: SpawnParams) => Spawned;

export const NO_CHECK = "This session has no shell, so a check can't run. Leave it out.";
