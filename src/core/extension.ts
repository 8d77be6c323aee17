/** How a program or a config adds to Covey. `tree/extensions.ts` has the further hooks of those that come with it. */

import type { Event } from "./events.ts";
import type { StopReason } from "./result.ts";
import type { SpawnParams } from "./spawn.ts";
import type { TaskKind } from "./task.ts";
import type { ToolSet } from "./tool.ts";

/** What every hook is told. */
export interface HookContext {
  /** The path of the agent that makes the call, starts the child or gives the result. */
  agent: string;
  /** That agent's role. */
  role: string;
  /** `root` is the folder in which that agent works. */
  workspace: { root: string };
  /** Aborts when the answer is no longer needed, or the hook's time is up. */
  signal: AbortSignal;
}

/** A call whose arguments fit its tool's schema. */
export interface ToolCall extends HookContext {
  tool: string;
  // biome-ignore lint/suspicious/noExplicitAny: each tool has a shape of its own, which the hook knows by its name.
  input: Record<string, any>;
}

/** What a tool gives the model. */
export interface CallOutput {
  text: string;
  failed?: boolean;
}

/** The agent that a prompt is for. All agents that are alike in this share one prompt. */
export interface PromptContext {
  role: string;
  isRoot: boolean;
  /** The names of its tools. */
  tools: string[];
}

/** A hook's answer: nothing to let it pass, `deny` or `ask` with the reason, or a replacement, with or without `ask`. */
export type HookAnswer<Change> = { deny: string } | ({ ask?: string } & Partial<Change>) | undefined;

/** A hook that throws, takes too long or gives another kind of answer fails what it was asked about. */
export type Hook<Subject, Change> = (subject: Subject) => HookAnswer<Change> | Promise<HookAnswer<Change>>;

/** Adds to what agents have, and has a say in what they do. Permissions apply after it, so it can't widen them. */
export interface Extension {
  /** Names it in errors, requests for approval and the journal. */
  name: string;
  /** Tools for all agents, as in the option `tools`. */
  tools?: ToolSet;
  /** Kinds of task that can `resume`. */
  taskKinds?: TaskKind[];
  /** Text for the end of the system prompt. */
  instructions?: string | ((agent: PromptContext) => string | undefined);
  /** Before a tool runs. Checks and a workflow's commands come as calls of `bash`. */
  beforeToolCall?: Hook<ToolCall, Pick<ToolCall, "input">>;
  /** Before a tool's output reaches the model or the journal. */
  afterToolCall?: Hook<ToolCall & { output: CallOutput }, { output: CallOutput }>;
  /** Before a child starts. */
  beforeSpawn?: Hook<HookContext & { options: SpawnParams }, { options: SpawnParams }>;
  /** Before an agent's result is checked, merged and sent. `deny` sends an answer back for more work. */
  beforeResult?: Hook<HookContext & { text: string; stop_reason: StopReason }, { text: string }>;
  /** Hears each event once it is committed. */
  onEvent?(event: Event): unknown;
  /** Called when the session closes. */
  close?(): unknown;
  /** How long each hook may take. By default 30 seconds. */
  timeoutMs?: number;
}

/** The hooks that can refuse, ask or change. */
export type InterceptionPoint = "beforeToolCall" | "afterToolCall" | "beforeSpawn" | "beforeResult";
