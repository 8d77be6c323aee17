/**
 * Everything that happens is one of these events. They are the journal's format: adding a type or an optional field
 * is free, and any other change needs a new format version.
 *
 * Bulky content goes in `body`, which the tree's fold never reads. That is what lets a long session open quickly.
 */
import type { JSONSchema7 } from "@ai-sdk/provider";
import type { AddedEvents, AddedSpec } from "../extensions/fold.ts";
import type { Escalation, PermissionMode } from "./authority.ts";
import type { InterceptionPoint } from "./extension.ts";
import type { Prompt, ReasoningEffort, Reply } from "./model.ts";
import type { Address } from "./paths.ts";
import type { Ending, ResultContent, ResultFacts, Status } from "./result.ts";
import type { Job } from "./task.ts";
import type { FileView, PromptSettings, ToolOutput } from "./tool.ts";
import type { Usage } from "./usage.ts";

/** What an agent's requests are made of. It changes only with a new epoch. */
export interface AgentConfig {
  role: string;
  model: string;
  reasoning?: ReasoningEffort;
  /** The `prompt_stored` event that has its system prompt and tools. */
  prompt: number;
  /** Can only narrow the mode that it inherits. */
  permissions?: PermissionMode;
  /** The settings that its prompt was written for. */
  terms?: PromptSettings;
  max_steps?: number;
  /** The role that must approve its answers. */
  reviewer?: string;
  /** Which tools of its role's own MCP servers it gets, as patterns. */
  server_tools?: string[];
}

/** All that is fixed about an agent at its spawn, with its present config. */
export interface AgentSpec extends AgentConfig, AddedSpec {
  id: string;
  /** Gets all its results and waits for them: its parent, unless the host or a task started it. */
  owner: Address;
  /** The parent's call that spawned it, which makes a repeat after a crash find it again. */
  call?: string;
  /** For a root whose turns run in another program, such as Pi or an MCP host. */
  outside?: boolean;
  budget?: number;
  /** Its history starts with its parent's, up to event `until`: whole, or as a digest of the last turns. */
  fork?: { until: number; turns: "all" | number };
  /** The tools that it may call, where its prompt lists more or its runner brings its own. */
  tools?: string[];
  /** The program that runs it, as a role names it. Absent: Covey's loop. */
  runner?: string;
  output_schema?: JSONSchema7;
  check?: string;
  check_env?: Record<string, string>;
  /** An extension saw its spawn, and may have set or required its check. */
  screened?: boolean;
}

/** A `task` asks for a result. A `notice` is from Covey itself. A `report` passes on the outcome of other work. */
export type MailKind = "task" | "message" | "notice" | "report";

export interface MailOptions {
  /** A new token budget for the recipient. */
  budget?: number;
  /** It sends the recipient's answer back for more work. */
  rejects?: boolean;
  /** The recipient's answers so far are left out of its result. */
  discards?: boolean;
  /** Shown as attributes of the tag that the mail is wrapped in. */
  labels?: Record<string, string | boolean | undefined>;
  /** It is delivered with the recipient's next step, and never causes one. */
  quiet?: boolean;
  /** The work that it asks for is merged when it is done. */
  merge?: boolean;
  /** That merge runs this in place of the agent's own check. Empty: none. */
  check?: string;
}

/** A repository, and the folder within it where a session works. */
export interface Project {
  root: string;
  folder: string;
}

export interface Endpoint {
  baseUrl?: string;
  contextWindow?: number;
}

/** Why a session was paused before its run ended. The run can be resumed. */
export interface Suspension {
  reason: "crash" | "signal" | "budget" | "account" | "outage" | "remote";
  message: string;
}

/** What model requests used, and what that counts against a budget. */
export interface Spend {
  usage: Usage;
  /** What budgets count of it. */
  tokens: number;
}

export interface ApprovalRequest extends Escalation {
  id: string;
  call: string;
  tool: string;
  /** The command, path or domain at stake. */
  subject: string;
  reason: string;
  /** The allow rules that the verdict `session` adds. */
  rules: string[];
}

/** The answer to a request for approval. */
export interface Decision {
  verdict: "once" | "session" | "deny";
  /** Feedback, which the agent reads whatever the verdict. */
  reason?: string;
}

/** What the loop tells a model of: a reply that was cut off, empty or a call written as text, or a call that keeps failing. */
export type Nudge = "cut" | "empty" | "written_call" | "repeat";

/** How a task ended. */
export type TaskEnd = "completed" | "failed" | "killed";

interface Payloads extends AddedEvents {
  /** A process became the session's writer, or changed a setting. The next starts from these, with endpoints by provider. */
  opened: {
    cwd: string;
    project?: Project;
    settings: Record<string, unknown>;
    endpoints: Record<string, Endpoint>;
    /** The run's budget in force, for UIs: `settings` has no defaults and nothing from config. */
    budget?: { tokens: number; usd?: number };
    /** The names of the user's extensions. */
    extensions?: string[];
  };
  suspended: Suspension;
  resumed: unknown;
  prompt_stored: { hash: string; body: Prompt };

  spawned: { spec: AgentSpec };
  /** The history goes on without its reasoning, or starts again from the summary in `body`. */
  epoch: { persona?: AgentConfig; handoff?: boolean; body?: string };
  /** The id under which the agent's runner keeps its own session. */
  runner_session: { id: string };
  /** With `idle`, the agent was woken only to compact its history. */
  compaction_asked: { idle: boolean };

  mail: MailOptions & { from: Address; kind: MailKind; status?: string; body: string };
  /**
   * Takes mail out of a mailbox and into the history: as a user message, or as part of a call's result. The message
   * begins with `environment`, where the date, the folder or git's state is news to the agent.
   */
  delivered: { mail: number[]; call?: string; environment?: string };
  /** Mail set an agent to work again after it had answered. */
  woken: unknown;

  /** Its estimated input, the price of that under a budget in dollars, and the model's context window. */
  requested: { estimate: number; usd?: number; window?: number };
  replied: Spend & { calls: { id: string; tool: string }[]; body: Pick<Reply, "content" | "malformed"> };
  /** A request added nothing to the history: it failed, was cut off, or wrote a summary. `body` is for people: the text that an interrupt cut. */
  request_ended: Partial<Spend> & { error?: string; body?: string };
  /** The loop told the model why it must go on. `body` enters the history at once. */
  nudged: { about: Nudge; body: string };

  tool_started: { call: string; tool: string; subject: string };
  /** A call has had its effect, and its result waits for an extension. */
  tool_ran: { call: string };
  tool_finished: {
    call: string;
    tool: string;
    failed?: boolean;
    files?: FileView[];
    /** For a collaboration call: how it left the agents that it concerns. */
    statuses?: Record<string, Status>;
    body: Pick<ToolOutput, "text" | "images">;
  };

  turn_ended: Ending;
  /** This is mail too, for everyone in `to`. */
  agent_result: ResultFacts & { to: Address[]; body: ResultContent };
  /** An idle agent was stopped. */
  stopped: unknown;
  /** Extensions changed a call, a spawn or a result, or asked about it. `body` is the change, unless the next event has it. */
  intercepted: { point: InterceptionPoint; call: string; by: string[]; ask?: string; body?: unknown };

  approval_requested: ApprovalRequest & { body: { input: unknown } };
  approval_decided: Decision & { id: string };

  /** A call runs a job in the foreground. Its output goes to the file of task `id`, which it may yet become. */
  job_started: { id: string; call: string };
  task_started: Pick<Job, "description" | "service" | "silent" | "budget"> & {
    id: string;
    kind: string;
    call?: string;
  };
  task_progress: { id: string; activity: string };
  /** This is mail too, for the owner, unless it is `silent`. If the task is a workflow, `workflow` has its name. */
  task_ended: { id: string; status: TaskEnd; silent?: boolean; workflow?: string; body: string };
}

/** The name of a kind of event. */
export type EventType = keyof Payloads;

/** An event before it has an agent, a number and a time. */
export type NewEvent<Type extends EventType = EventType> = { [T in Type]: { type: T } & Payloads[T] }[Type];

export interface EventStamp {
  seq: number;
  time: number;
  /** Whose event it is; for mail, the recipient. Events of the whole session carry the root's path. */
  agent: Address;
}

/** One entry of the journal. */
export type Event<Type extends EventType = EventType> = EventStamp & NewEvent<Type>;

/** An event without its body. */
export type EventHeader<Type extends EventType = EventType> = {
  [T in Type]: { type: T } & Omit<Payloads[T], "body"> & EventStamp;
}[Type];

/** Streamed text. It is shown and never stored. */
export interface Delta {
  type: "delta";
  agent: string;
  kind: "text" | "reasoning";
  text: string;
}

/** Read access to a journal. */
export interface EventSource {
  event<Type extends EventType>(seq: number): Event<Type>;
  /** One agent's events in order, after `from` and up to `until`. */
  eventsOf(agent: string, range?: { from?: number; until?: number }): Iterable<Event>;
}
