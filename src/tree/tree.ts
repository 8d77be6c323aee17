/**
 * A session's agents at work. Every change goes through `record`; the functions in this folder decide what to
 * record, and `advance` starts whatever the new state calls for.
 */

import { EventEmitter } from "node:events";
import type { Settings } from "../config/settings.ts";
import { abortable } from "../core/abort.ts";
import type { Approver } from "../core/approvals.ts";
import { narrower, type PermissionMode, type Policy, type Workspace } from "../core/authority.ts";
import { type Clock, systemClock } from "../core/clock.ts";
import { Refusal } from "../core/errors.ts";
import type { Delta, Event, EventHeader, NewEvent } from "../core/events.ts";
import type { Address } from "../core/paths.ts";
import type { Runner } from "../core/runner.ts";
import { type Agent, isQuiet, lineageOf, type State, type UnreadMessage } from "../core/state.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { Journal } from "../journal/journal.ts";
import { AdmissionQueue } from "./admission.ts";
import { advance, type ValidateResult } from "./advance.ts";
import { Budget } from "./budget.ts";
import { Extensions } from "./extensions.ts";
import { Registry } from "./registry.ts";
import { Slots } from "./slots.ts";
import { Tasks } from "./tasks.ts";
import type { ActiveTurn } from "./turn.ts";
import { TREE } from "./until.ts";
import type { Wait } from "./wait.ts";

/** How long closing waits for work that ignores its cancellation. */
const CLOSING_TIMEOUT_MS = 30_000;

export interface TreeDeps {
  folder: SessionFolder;
  journal: Journal;
  state: State;
  limits: Settings;
  workspace: Workspace;
  clock: Clock;
  random: () => number;
  policy: Policy;
  approve?: Approver;
  /** The kernel's fold, and then the extensions'. */
  fold(state: State, event: EventHeader): void;
  runTurn: Runner["run"];
  validateResult: ValidateResult;
}

export class Tree {
  readonly deps: TreeDeps;
  readonly state: State;
  readonly journal: Journal;
  readonly limits: Settings;
  readonly registry: Registry;
  readonly slots: Slots;
  readonly admission: AdmissionQueue;
  readonly budget: Budget;
  readonly tasks: Tasks;
  readonly extensions = new Extensions();
  /**
   * The agents that are loaded and at work. All others exist only as state. A Map's discarded tables would keep
   * ended turns alive until the next full collection.
   */
  readonly turns = new WeakMap<Agent, ActiveTurn>();
  readonly waits = new Set<Wait>();
  /** Mail on its way to an outside root, with the call that took it. It stays in the mailbox, but nothing else takes it. */
  readonly unacknowledged = new Map<UnreadMessage, string | undefined>();
  /** Emits an address whenever its state changes, for `until`. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  /** For everyone outside the tree: events once they are committed, and streamed text. `recorded` comes at once. */
  readonly feed = new EventEmitter<{ event: [Event]; recorded: [Event]; delta: [Delta] }>().setMaxListeners(0);
  /** How often an agent with busy children went back to work. Each time, waits check again for a deadlock. */
  revivals = 0;
  /** How many displays can decide approvals, beside the option `approve`. */
  approvers = 0;
  /** Work has been asked for in this process. Until then, extensions must set no idle agent to work. */
  mayDispatch = false;
  readonly #life = new AbortController();
  readonly #touched = new Set<Address>();
  readonly #backgroundWork = new Set<Promise<unknown>>();

  constructor(deps: TreeDeps) {
    this.deps = deps;
    this.state = deps.state;
    this.journal = deps.journal;
    this.limits = deps.limits;
    this.registry = new Registry(deps);
    this.slots = new Slots(deps.limits.maxRunning, deps.clock);
    this.admission = new AdmissionQueue(deps.limits.maxRunning);
    this.budget = new Budget(deps.state, deps.limits);
    this.tasks = new Tasks(this);
    this.journal.onFailure = (error) => this.end(error);
    this.journal.onCommit = (events) => {
      for (const event of events) this.feed.emit("event", event);
    };
  }

  /** Aborts when the session closes or its journal fails. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  /** No result is pending, and no agent is about to be set to work. */
  get isQuiet(): boolean {
    return this.#touched.size === 0 && isQuiet(this.state);
  }

  record(address: Address, newEvent: NewEvent): Event {
    const event = this.journal.append(address, newEvent);
    const agent = this.state.agents.get(address);
    const wasIdle = !agent?.pending;
    this.deps.fold(this.state, event);
    this.feed.emit("recorded", event);
    if (wasIdle && agent?.pending && agent.dependants > 0) {
      this.revivals++;
      this.changes.emit(TREE);
    }
    if (agent) this.turns.get(agent)?.hear(event);
    const next = agent && (event.type === "requested" || event.type === "agent_result") && this.admission.leave(agent);
    if (next) this.touch(next.path);
    for (const concerned of this.#concerned(event)) this.touch(concerned);
    return event;
  }

  /** Wakes the waits on this address, and advances its agent in a microtask, whose events join the same commit. */
  touch(address: Address): void {
    this.changes.emit(address);
    if (this.#touched.size === 0) queueMicrotask(() => this.#advanceTouched());
    this.#touched.add(address);
  }

  /** Work in the background that must be over before the session is closed. */
  track(work: Promise<unknown>): void {
    const tracked: Promise<unknown> = work.catch(() => {}).then(() => this.#backgroundWork.delete(tracked));
    this.#backgroundWork.add(tracked);
  }

  /** Cancels all that is left, and waits until it has let go of its processes and files. */
  async close(): Promise<void> {
    this.end(new Refusal("The session is closed."));
    const timeout = new AbortController();
    using _timer = systemClock.after(CLOSING_TIMEOUT_MS, () => timeout.abort());
    const limit = timeout.signal;
    while (this.#backgroundWork.size > 0 && !limit.aborted) {
      await abortable(Promise.all(this.#backgroundWork), limit).catch(() => {});
    }
  }

  /** Cancels all work without recording anything. */
  end(reason: Error): void {
    this.#life.abort(reason);
    for (const agent of this.state.agents.values()) this.turns.get(agent)?.abort();
    this.tasks.abortAll();
  }

  modeOf(agent: Agent): PermissionMode {
    const narrowed = (mode: PermissionMode, { maxMode, spec }: Agent) =>
      narrower(narrower(mode, maxMode), spec.permissions);
    return lineageOf(agent).reduce(narrowed, this.limits.permissions);
  }

  workspaceOf(agent: Agent): Workspace {
    return this.extensions.first("workspaceOf", agent) ?? this.deps.workspace;
  }

  /** Call this before using an agent's files. `whole` is for a program that reads the folder and not its mount. */
  async openWorkspace(agent: Agent, signal: AbortSignal, { whole = false } = {}): Promise<void> {
    await this.extensions.first("openWorkspace", agent, signal);
    if (whole) await this.workspaceOf(agent).copy?.makeWhole?.();
  }

  #concerned(event: Event): Address[] {
    switch (event.type) {
      case "mail":
      case "woken":
      case "stopped":
        return [event.agent];
      case "agent_result":
        return [event.agent, ...event.to];
      case "task_ended":
        return [event.agent, event.id];
      case "approval_decided":
        return [event.id];
      case "suspended":
        return [TREE];
      case "resumed":
        return [event.agent, ...this.state.busy.values().map(({ path }) => path)];
      default:
        return [];
    }
  }

  #advanceTouched(): void {
    try {
      this.signal.throwIfAborted();
      for (const extension of this.extensions.with("dispatch")) extension.dispatch();
      for (const address of this.#touched) {
        const agent = this.state.agents.get(address);
        if (agent) advance(this, agent);
      }
    } catch (error) {
      this.end(error as Error);
    }
    this.#touched.clear();
    if (this.isQuiet) this.changes.emit(TREE);
  }
}
