import type { Access, PermissionMode, Workspace } from "./authority.ts";
import type { ToolSchema } from "./model.ts";
import type { Status } from "./result.ts";
import type { Shell } from "./shell.ts";
import type { Job } from "./task.ts";

/**
 * Decides when a call runs within its step, and what becomes of it after a crash.
 * - `read` works beside other reads, and runs again.
 * - `write` works alone, in call order, and never runs again.
 * - `merge` keeps its place among the writes, and runs again.
 * - `journal` only appends events, which commit together with its result.
 * - `wait` starts after the `journal` calls before it, and runs again.
 *
 * Only `read` and `write` hold a slot and have a time limit.
 */
export type Effect = "read" | "write" | "merge" | "journal" | "wait";

export interface Image {
  mediaType: string;
  /** Base64. */
  data: string;
}

export interface ToolOutput {
  text: string;
  images?: Image[];
  failed?: boolean;
  /** For a collaboration call: how it left the agents that it concerns. */
  statuses?: Record<string, Status>;
}

/** The prefix of a `FileView.path` whose version is how far the agent has read a task's output. */
export const TASK_VIEW = "task:";

/** Begins the `version` of a file whose true text the agent hasn't seen, so that it may edit but not replace it. */
export const UNREAD = "unread:";

/** A file as an agent last saw it. */
export interface FileView {
  /** Relative to the workspace, if inside it. */
  path: string;
  /** Differs whenever the content does. */
  version: string;
  changed?: boolean;
}

export interface ToolContext {
  /** The calling agent's path. */
  agent: string;
  role: string;
  call: string;
  signal: AbortSignal;
  workspace: Workspace;
  mode: PermissionMode;
  shell: Shell;
  /** The call's time limit. A job that it starts has to keep one itself. */
  timeoutMs: number;
  /** The version of a file that this agent last saw, also in an earlier process. */
  seen(path: string): string | undefined;
  saw(view: FileView): void;
  /** For an access that is found only while the tool runs, such as a redirect. Throws a `Refusal` if it is denied. */
  authorize(access: Access, signal?: AbortSignal): Promise<void>;
  /** From its next request on, the agent has this role's prompt, model and tools. */
  handOff(role: string): void;
  /** Returns the job's output or, once it is in the background, its task id and output file. */
  runJob(job: Job, options?: { background?: boolean }): Promise<ToolOutput>;
}

/** The settings that the wording of a prompt and its tools depends on. */
export interface PromptSettings {
  mode: PermissionMode;
  /** A result reaches the agent without a wait. */
  notified: boolean;
}

/** Something that a model can call. */
export interface Tool<Input = unknown> extends ToolSchema {
  /** @internal */
  effect: Effect;
  /** A role has it only if its list of tools says so. @internal */
  optIn?: boolean;
  /** It reaches files through the workspace's mount, so the folder itself needn't have them all. @internal */
  usesMount?: boolean;
  /** Replaces the session's limit for one call. */
  timeoutMs?: number;
  /** Replaces the description and schema, where those depend on the settings or the agent's other tools. @internal */
  describe?(settings: PromptSettings, tools: string[]): Omit<ToolSchema, "name">;
  /** Throws a `Refusal` that tells the model what to send instead. @internal */
  parse(input: unknown): Input | Promise<Input>;
  /** The arguments as `parse` reads them, after its repairs but before its transforms. @internal */
  repaired?(input: unknown): unknown;
  /** Checked against the session's permissions before `run`. @internal */
  access?(input: Input, context: ToolContext): Access | Promise<Access>;
  /** Whatever it throws becomes a tool error. @internal */
  run(input: Input, context: ToolContext): string | ToolOutput | Promise<string | ToolOutput>;
}

/** What `tool()` of the `ai` package returns, as far as Covey uses it. */
export interface SdkTool {
  /** Needed when the tool is given in a list rather than under a key. */
  name?: string;
  description?: unknown;
  inputSchema: unknown;
  needsApproval?: unknown;
  execute?(input: never, options: never): unknown;
}

/** Tools in a list, or in an object by name as the AI SDK has them. A list may also contain such objects. */
export type ToolSet = (Tool | SdkTool | Record<string, Tool | SdkTool>)[] | Record<string, Tool | SdkTool>;

/** What an agent with these tools is told of work that goes on in the background. */
export function howOutcomeComes(notified: boolean, tools: string[]): string {
  if (notified) return "You will be notified when it ends.";
  const collector = ["wait_agent", "task_output"].find((name) => tools.includes(name));
  return `No notification comes: ${collector ? `get its outcome with ${collector}` : "read its output file"}.`;
}

export const FILE_TOOLS = ["read", "write", "edit", "grep", "find", "bash"];
export const CODING_TOOLS = [...FILE_TOOLS, "web_fetch"];
export const TASK_TOOLS = ["task_list", "task_output", "task_stop"];
export const COLLABORATION_TOOLS = [
  "spawn_agent",
  "send_message",
  "followup_task",
  "wait_agent",
  "interrupt_agent",
  "list_agents",
  "merge_agent",
];
