/** What the journal says about a session right now. Only folds change it: the kernel's, and then each extension's. */

import type { AddedToAgent, AddedToPending } from "../extensions/fold.ts";
import type { PermissionMode } from "./authority.ts";
import type {
  AgentSpec,
  ApprovalRequest,
  Decision,
  EventHeader,
  MailKind,
  NewEvent,
  Spend,
  Suspension,
  TaskEnd,
} from "./events.ts";
import { type Address, ROOT } from "./paths.ts";
import { type Ending, OUTCOMES, type ResultFacts, type Status, type StopReason } from "./result.ts";
import { noUsage, type Usage } from "./usage.ts";

export interface OpenCall {
  tool: string;
  /** Present once it has started. */
  subject?: string;
  /** The job that it runs in the foreground. */
  job?: string;
  /** It has had its effect, so it must not run again. */
  hasRun?: boolean;
}

/** The result that an agent is working towards, and that work so far. */
export interface PendingResult extends AddedToPending {
  /** The event that began it, and its time. */
  seq: number;
  time: number;
  recipients: Set<Address>;
  /** The `replied` events that were final answers. */
  answers: number[];
  /** The answers that go on from the one before, which the output cap cut. */
  continuations?: number[];
  /** The model has been asked to go on from its last reply, which the output cap cut. */
  isCut?: boolean;
  /** How many replies in a row the loop has not taken as an answer. */
  nudges: number;
  /** The user's mail that it has read, where someone else gave it the job. */
  steering?: number[];
  /** Replies in the present turn. */
  steps: number;
  toolCalls: number;
  /** How often its work was sent back. */
  rejections: number;
  /** It was woken for a compaction, and has been given nothing else to do. */
  onlyCompacts?: boolean;
  files: Set<string>;
  /** The estimated input of the request in flight, and its price. */
  request?: number;
  requestUsd?: number;
  /** Why its last request failed. */
  fault?: string;
  /** The calls of its last reply that have no result yet. */
  calls: Map<string, OpenCall>;
  /** Its turn runs in another process, and goes on there during a suspension. */
  detached?: boolean;
  /** Present between the end of its turn and its result. */
  ending?: Ending;
}

/** What an extension's fold can say about an agent, in terms that the kernel acts on. */
export interface AgentTraits {
  /** Its kind in a list of tasks. */
  kind?: string;
  /** Narrows its permission mode for as long as it is set. */
  maxMode?: PermissionMode;
  /** What it is doing, in place of what the kernel would say. */
  activity?: string;
  /** What lists add about it while it is idle. */
  remark?: string;
  /** Where its turns run, if that is in other processes. */
  location?: string;
  /** Goes into each of its results, unless validating the result finds otherwise. @internal */
  resultFacts?: Partial<ResultFacts>;
}

/** An agent, as the state has it. */
export interface Agent extends AgentTraits, AddedToAgent {
  path: string;
  parent?: Agent;
  children: Agent[];
  spec: AgentSpec;
  /** Present while it is at work. @internal */
  pending?: PendingResult;
  /** How many of its own children and tasks must end before its result is due. */
  dependants: number;
  /** It has made a request. */
  begun: boolean;
  /** It got its role through a handoff. */
  handedOff?: boolean;
  runnerSession?: string;
  /** Its `intercepted` events, by point and call. */
  intercepted?: Map<string, number>;
  /** What it was last told of the date, its folder and git. */
  environment?: string;
  /** Event numbers. */
  lastMail?: number;
  lastTask?: number;
  /** Its last call of a tool other than those for messaging, or its last follow-up from the host. */
  lastWork?: number;
  lastReply?: number;
  lastEpoch?: number;
  lastResult?: number;
  /** A child's results before its last. */
  earlierResults?: number[];
  lastStop?: StopReason;
  /** By sender, the follow-ups that it has had in a row with no work by either. */
  chatter?: Map<Address, { count: number; seq: number }>;
  started: number;
  lastActive: number;
  pausedMs: number;
  toolCalls: number;
  own: Spend;
  subtree: Spend;
}

/** Mail that is not yet in its recipient's history. */
export interface UnreadMessage {
  seq: number;
  kind: MailKind | "result";
  from: Address;
  quiet?: boolean;
}

/** A background task, as the state has it. */
export interface Task extends Omit<EventHeader<"task_started">, "type" | "seq" | "time" | "agent"> {
  owner: string;
  started: number;
  ended?: number;
  activity?: string;
  pausedMs: number;
  status: "running" | TaskEnd;
  /** What the agents that it owns have used. */
  spend: Spend;
  /** It and its agents are the user's own work, which models can't see. */
  hidden?: boolean;
  /** What an extension adds to its `task_ended` event. @internal */
  endFacts?: Partial<Omit<NewEvent<"task_ended">, "type">>;
}

/** A request for approval, as the journal has it. */
export interface Approval extends ApprovalRequest {
  agent: string;
  seq: number;
  time: number;
  decision?: Decision;
}

/** What a session's events add up to. */
export class State {
  seq = 0;
  /** The time of the last event before a suspension, or else of the last of all. */
  activeUntil = 0;
  resumedAt = 0;
  opened?: EventHeader<"opened">;
  suspended?: Suspension;
  readonly agents = new Map<string, Agent>();
  readonly agentsById = new Map<string, Agent>();
  /** By parent and call; see `callKey`. */
  readonly agentsByCall = new Map<string, Agent>();
  /** The agents that have a pending result. */
  readonly busy = new Set<Agent>();
  /** By recipient, the agents that have a pending result for it. Empty sets are dropped. */
  readonly pendingFor = new Map<Address, Set<Agent>>();
  /** Oldest first, by event number. Empty mailboxes are dropped. @internal */
  readonly mailboxes = new Map<Address, Map<number, UnreadMessage>>();
  readonly tasks = new Map<string, Task>();
  readonly runningTasks = new Set<Task>();
  /** The requests for approval of calls and tasks that haven't ended, decided or not. */
  readonly approvals = new Map<string, Approval>();
  /** The allow rules that approvals for the session added. */
  readonly granted: string[] = [];
  /** By `agent_result` event, the facts that have changed since. The stored result is also mail, so it never changes. @internal */
  readonly amendments = new Map<number, Partial<ResultFacts>>();
  readonly prompts = new Map<string, number>();
  /** The latest run, which began when the tree was last quiet. */
  run = newRun();
  /** Something was started other than the root. */
  hasStartedWork = false;
}

/** Gives an extension a part of the state to itself. Call the result with a state to get that part. */
export function stateSlice<Slice>(create: () => Slice): (state: Readonly<State>) => Slice {
  const slices = new WeakMap<object, Slice>();
  return (state) => {
    if (!slices.has(state)) slices.set(state, create());
    return slices.get(state) as Slice;
  };
}

/** The result of event `seq`, with any later amendments. */
export function amended<Facts extends ResultFacts>(state: State, seq: number, facts: Facts): Facts {
  const amendment = state.amendments.get(seq);
  return amendment ? { ...facts, ...amendment } : facts;
}

/** What the latest run has used and started. */
export interface RunState extends Spend {
  /** How many agents models have started. */
  agents: number;
  /** The root's `agent_result` events. */
  results: number[];
}

export function newRun(): RunState {
  return { ...noSpend(), agents: 0, results: [] };
}

export const CRASH: Suspension = { reason: "crash", message: "Its process ended before the run did." };

/** The event that the next writer will record for a process that died at work. Readers fold it without storing it. */
export function crashOf({ seq }: State, time = 0): EventHeader {
  return { type: "suspended", ...CRASH, seq, time, agent: ROOT };
}

export function noSpend(): Spend {
  return { usage: noUsage(), tokens: 0 };
}

export function callKey(agent: string, call: string): string {
  return `${agent} ${call}`;
}

export function statusOf(agent: Agent, state: State): Status {
  if (!agent.pending) return agent.lastStop ? OUTCOMES[agent.lastStop].status : "pending_init";
  if (state.suspended) return "interrupted";
  return agent.begun ? "running" : "pending_init";
}

/** No result is pending, and no task but a service runs. */
export function isQuiet(state: State): boolean {
  return state.busy.size === 0 && state.runningTasks.values().every((task) => task.service);
}

export function unreadOf(state: State, address: Address): UnreadMessage[] {
  return [...(state.mailboxes.get(address)?.values() ?? [])];
}

/** How many follow-ups in a row `from` has sent the agent, with no work by either in between. */
export function chatterOf(state: State, from: Address, agent: Agent): number {
  const { count = 0, seq = 0 } = agent.chatter?.get(from) ?? {};
  return seq > Math.max(agent.lastWork ?? 0, state.agents.get(from)?.lastWork ?? 0) ? count : 0;
}

/** The agent and all below it, parents first. */
export function* subtreeOf(agent: Agent): Generator<Agent> {
  yield agent;
  for (const child of agent.children) yield* subtreeOf(child);
}

/** The agent and all above it, up to the root. */
export function lineageOf(agent: Agent): Agent[] {
  return agent.parent ? [agent, ...lineageOf(agent.parent)] : [agent];
}

/** What an agent is doing, in a few words. */
export function activityOf(agent: Agent, state: State): string {
  const { pending } = agent;
  if (!pending) return agent.lastStop ?? "idle";
  if (state.suspended) return "suspended";
  if (agent.activity) return agent.activity;
  if (pending.ending) return agent.dependants ? `waiting for ${agent.dependants} to finish` : "being checked";
  const approval = approvalOf(agent, state);
  if (approval) return `waiting for approval: ${approval.tool} ${approval.subject}`;
  const call = pending.calls.values().find(({ subject }) => subject !== undefined);
  if (call) return `${call.tool} ${call.subject}`.trimEnd();
  // After a fault it is between two attempts.
  if (pending.request !== undefined || pending.fault) return "thinking";
  return agent.spec.outside ? "in its host" : "queued";
}

/** What there is to add about an idle agent, such as where its work is. */
export function remarkOf({ pending, remark }: Agent): string | undefined {
  return pending ? undefined : remark;
}

/** The session's usage through all its runs. */
export function totalOf(state: State): Usage {
  return state.agents.get(ROOT)?.subtree.usage ?? noUsage();
}

/** The requests that wait for a decision, oldest first. */
export function openApprovals({ approvals }: State): Approval[] {
  return [...approvals.values().filter(({ decision }) => !decision)];
}

/** The request that the agent waits for a decision on. */
export function approvalOf(agent: Agent, { approvals }: State): Approval | undefined {
  return approvals.values().find((each) => each.agent === agent.path && !each.decision);
}

/** The child that a call of this parent spawned. */
export function childByCall(state: State, parent: string, call: string): Agent | undefined {
  return state.agentsByCall.get(callKey(parent, call));
}
