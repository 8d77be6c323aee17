import type { Access, PermissionMode, Workspace } from "./authority.ts";
import type { Spill } from "./envelope.ts";
import type { Delta, Event, EventSource, NewEvent, Spend, Suspension } from "./events.ts";
import type { Model } from "./model.ts";
import type { Ending } from "./result.ts";
import type { Agent, PendingResult, State } from "./state.ts";
import type { Job } from "./task.ts";
import type { FileView, ToolOutput } from "./tool.ts";
import type { Usage } from "./usage.ts";

/** What executes an agent's turns. */
export interface Runner {
  /** Works from wherever the journal left off until a final answer or a limit. What it throws ends the turn as an error. */
  run(turn: Turn): Promise<Ending>;
}

export type BudgetLevel = "agent" | "run";

export interface Reservation extends Disposable {
  maxOutputTokens: number;
  /** The budget that made the output cap smaller than asked for. */
  limitedBy?: BudgetLevel;
}

export interface CallRef {
  id: string;
  tool: string;
  input: unknown;
  /** An extension's reason for asking about it, whatever the permissions say. */
  ask?: string;
}

/** A call, a spawn or a result, after the user's extensions have seen it. */
export interface Interception<Value> {
  value: Value;
  changedBy: string[];
  /** Their reasons for asking a person. */
  ask?: string;
}

/** A call whose tool has run, with the arguments that it got. */
export interface FinishedCall {
  call: CallRef;
  output: ToolOutput;
  files: FileView[];
}

/** The user's extensions, as a tool call meets them. */
export interface CallInterceptor {
  /** Throws a `Refusal` that names the extension. */
  before(call: CallRef, signal: AbortSignal): Promise<Interception<unknown>>;
  after(finished: FinishedCall, signal: AbortSignal): Promise<FinishedCall>;
  /** What `after` was given, for a call that has run but has no result. */
  kept(call: string): FinishedCall;
}

/**
 * All that a runner can do in the tree, on behalf of one agent. Once `signal` aborts, the tree has closed the
 * turn's open request and calls, and whatever would change anything throws.
 */
export interface Turn {
  readonly agent: Agent;
  readonly pending: PendingResult;
  readonly state: State;
  readonly signal: AbortSignal;
  readonly journal: EventSource;
  readonly workspace: Workspace;
  readonly mode: PermissionMode;
  readonly spill: Spill;
  /** Absent while no extension looks at calls. */
  readonly interceptor?: CallInterceptor;
  /** When and where the agent works. `deliver` tells it, unless it has been told so already. */
  environment?: string;

  record(event: NewEvent): void;
  /** Await this before any effect that depends on what was recorded. */
  committed(): Promise<void>;
  /** Calls the listener with each later event of the agent, whoever records it. */
  follow(listener: (event: Event) => void): void;
  stream(kind: Delta["kind"] | "tool", text: string): void;

  hasMail(): boolean;
  /** Moves waiting mail into the history. Call it only between steps. */
  deliver(): void;

  slot(): Promise<Disposable>;
  /** An agent's own copy of the files is made when it is first needed. See `Tree.openWorkspace`. */
  openWorkspace?(options: { whole: boolean }): Promise<void>;
  /** Waits for requests in flight to make room, or names the budget that has none left. */
  reserve(
    model: Pick<Model, "id" | "price">,
    inputTokens: number,
    outputTokens: number,
  ): Promise<Reservation | BudgetLevel>;
  /** What to charge for the request in flight: the provider's figures, or else an estimate. */
  charge(usage?: Usage): Spend;
  /** Throws a `Refusal` if the access is denied. Otherwise resolves with the approver's feedback, if any. */
  authorize(call: CallRef, access: Access, signal?: AbortSignal): Promise<string | undefined>;
  runJob(call: string, job: Job, options: { background?: boolean; signal: AbortSignal }): Promise<ToolOutput>;
  finishCall(call: string, output: ToolOutput, files?: FileView[]): void;
  /** Suspends the session once the requests and tools at work have ended. No more slots are given out. */
  pause(suspension: Suspension): void;
}

/** The event for `Turn.deliver`, or undefined if there is nothing to tell. */
export function deliveryOf({ agent, environment }: Turn, mail: number[]): NewEvent | undefined {
  if (environment && environment !== agent.environment) return { type: "delivered", mail, environment };
  return mail.length > 0 ? { type: "delivered", mail } : undefined;
}
