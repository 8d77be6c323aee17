import { once } from "node:events";
import type { Settings } from "../../config/settings.ts";
import type { Question } from "../../core/approvals.ts";
import type { Diagnostic } from "../../core/errors.ts";
import type { Decision, Delta, Event, EventSource, Suspension } from "../../core/events.ts";
import { HOST, ROOT } from "../../core/paths.ts";
import type { Result } from "../../core/result.ts";
import type { Spawned } from "../../core/spawn.ts";
import { type Approval, isQuiet, openApprovals, type State } from "../../core/state.ts";
import type { Usage } from "../../core/usage.ts";
import type { DreamResult } from "../../extensions/memory/dream.ts";
import type { HostTeam } from "../../extensions/teams/host-team.ts";
import type { Workflow } from "../../extensions/workflows/builder.ts";
import type { WorkflowOptions, WorkflowResult } from "../../extensions/workflows/index.ts";
import { Cursor } from "../../journal/cursor.ts";
import type { SessionFolder } from "../../journal/folder.ts";
import { decide, registerApprover } from "../../tree/approvals.ts";
import { stop, suspend } from "../../tree/cancel.ts";
import type { Host, RunResult, SpawnOptions, WaitOptions } from "../../tree/host.ts";
import type { Uses } from "../../tree/kernel.ts";
import { followUp } from "../../tree/mail.ts";
import { askSupervisor } from "../../tree/results/consult.ts";
import type { Tree } from "../../tree/tree.ts";
import { BACKGROUND } from "../../tree/until.ts";
import { type Budgets, setBudget, setModel } from "../adjust.ts";
import type { BuiltIn } from "../extensions.ts";
import { AgentHandle } from "./handle.ts";
import { type ParallelOptions, type ParallelQuery, parallel } from "./parallel.ts";
import { HostTasks } from "./tasks.ts";

type Deps = Uses<"tree" | "setup" | "toolbox" | "prompts" | "spawn" | "host">;

/** One tree of agents with one journal. Get one from `openSession`. */
export class Session implements AsyncDisposable {
  /** What `resume` takes to reopen it. */
  readonly id: string;
  /** The settings in force, from all sources. */
  readonly settings: Readonly<Settings>;
  /** What was skipped at the start and should be shown to the user, such as config that isn't trusted. */
  readonly warnings: readonly string[];
  /** Faults in role and skill files. */
  readonly diagnostics: readonly Diagnostic[];
  /** All background work. */
  readonly tasks: HostTasks;
  /** Teammates and their board, with the option `team`. */
  readonly team: HostTeam;
  readonly #deps: Deps;
  readonly #extensions: BuiltIn;
  readonly #tree: Tree;
  readonly #host: Host;
  readonly #held: AsyncDisposable;
  #closed?: Promise<void>;

  /** @internal */
  constructor(deps: Deps, extensions: BuiltIn, held: AsyncDisposable) {
    this.id = deps.tree.deps.folder.id;
    this.settings = deps.setup.settings;
    this.warnings = deps.setup.warnings;
    this.diagnostics = deps.setup.diagnostics;
    this.#deps = deps;
    this.#extensions = extensions;
    this.#tree = deps.tree;
    this.#host = deps.host;
    this.tasks = new HostTasks(this.#host);
    this.team = extensions.teams.forHost;
    this.#held = held;
  }

  /** @internal The live fold of the journal, which Covey's own displays draw. */
  get state(): Readonly<State> {
    return this.#tree.state;
  }

  /** @internal For reading single events, and one agent's. */
  get journal(): EventSource {
    return this.#tree.journal;
  }

  /** @internal Resolves once the journal has all that has happened so far. */
  committed(): Promise<void> {
    return this.#tree.journal.committed();
  }

  /** @internal Where it is on disk. */
  get folder(): SessionFolder {
    return this.#tree.deps.folder;
  }

  /** @internal `run()` would go on with a workflow. */
  get hasUnfinishedWorkflow(): boolean {
    return this.#extensions.workflows.isUnfinished;
  }

  /** Why its run was cut off, until `run()` goes on with it. */
  get suspended(): Suspension | undefined {
    return this.#tree.state.suspended;
  }

  /** What all agents have used, in all runs. */
  get usage(): Usage {
    return this.agent(ROOT).usage;
  }

  /** Gives the root a prompt or, with none, continues what was cut off. Resolves when the whole tree is quiet. */
  async run(prompt?: string): Promise<RunResult> {
    const tree = this.#tree;
    const { workflows } = this.#extensions;
    if (prompt === undefined && workflows.isUnfinished) return await workflows.resume();
    this.#host.start(() => prompt === undefined || followUp(tree, HOST, tree.registry.root, prompt));
    return await this.#host.finish();
  }

  /** Runs a workflow, or the file at a path, and resolves when the whole tree is quiet. */
  runWorkflow<Outputs = Record<string, unknown>>(
    workflow: Workflow<Outputs> | string,
    options?: WorkflowOptions,
  ): Promise<WorkflowResult<Outputs>> {
    return this.#extensions.workflows.run(workflow, options);
  }

  /** Says what a resume of the last workflow does with a node: run it again, or take it as done. */
  markNode(node: string, mark: "rerun" | "done"): void {
    this.#extensions.workflows.mark(node, mark);
  }

  /** Starts a child of the root, and returns at once. Its result comes to you, not to the root. */
  spawn(options: SpawnOptions): AgentHandle {
    return this.#handleOf(this.#host.spawn(options));
  }

  /** Asks several children at once, and gives every outcome in order. It never rejects for one that failed. */
  parallel(queries: ParallelQuery[], shared?: ParallelOptions): Promise<Result[]> {
    return parallel((options) => this.spawn(options), queries, shared);
  }

  /** A handle on the agent with this path or id. */
  agent(target: string): AgentHandle {
    const agent = this.#tree.registry.find(target);
    return this.#handleOf({ path: agent.path, id: agent.spec.id, accepted: Promise.resolve(agent) });
  }

  /** Handles on all agents, the root first. */
  agents(): AgentHandle[] {
    return [...this.#tree.state.agents.keys()].map((path) => this.agent(path));
  }

  /** The next result of your spawns and follow-ups, each once. Undefined after a timeout, or if none is pending. */
  waitAny(options: WaitOptions = {}): Promise<Result | undefined> {
    return this.#host.waitAny(options);
  }

  /** Calls the listener with each new event once it is committed, and with text as it streams. */
  subscribe(listener: (event: Event | Delta) => void): Disposable {
    const { feed } = this.#tree;
    const guarded = (event: Event | Delta) => {
      try {
        listener(event);
      } catch (error) {
        // A listener's error must not interrupt a commit, so it is thrown afterwards.
        queueMicrotask(() => {
          throw error;
        });
      }
    };
    feed.on("event", guarded).on("delta", guarded);
    return { [Symbol.dispose]: () => void feed.off("event", guarded).off("delta", guarded) };
  }

  /** The journal after event `from`, then new events, until the tree is quiet or, with `follow`, the session closes. */
  async *events({ from = 0, follow = false } = {}): AsyncGenerator<Event> {
    const { state, signal, feed, deps } = this.#tree;
    // A connection of its own sees only what is committed, and can read on after the session has closed.
    using journal = deps.folder.read();
    const cursor = new Cursor(from, (reader, range) => reader.events(range));
    for (;;) {
      const wasClosed = signal.aborted;
      for (const page of cursor.catchUp(journal)) yield* page.events;
      // A new session is quiet too, but its first work is worth waiting for.
      const hasWorked = this.#host.hasStarted || state.agents.values().some(({ begun }) => begun);
      const isOver = !follow && hasWorked && (isQuiet(state) || state.suspended);
      if (wasClosed || (isOver && cursor.seq >= state.seq)) return;
      if (cursor.seq < state.seq) await deps.journal.committed().catch(() => {});
      else await once(feed, "event", { signal }).catch(() => {});
    }
  }

  /** The requests that wait for a decision, as copies that don't change afterwards. */
  approvals(): Approval[] {
    return structuredClone(openApprovals(this.#tree.state));
  }

  /** Answers one of `approvals()`. */
  decide(id: string, decision: Decision): void {
    decide(this.#tree, id, decision);
  }

  /** @internal Until this is disposed of, requests wait for `decide` even with no `approve`. */
  registerApprover(): Disposable {
    return registerApprover(this.#tree);
  }

  /** Has a new agent of a role decide a request. Call it from `approve`, for the requests that are that role's. */
  askSupervisor(role: string, question: Question): Promise<Decision> {
    return askSupervisor(this.#deps, role, question);
  }

  /** Gives the root another model from its next turn on. Children keep theirs. */
  setModel(name: string): void {
    setModel(this.#deps, name);
  }

  /** Changes the budget of a run. One that was suspended at the old one goes on with `run()`. */
  setBudget(budgets: Budgets): void {
    setBudget(this.#deps, budgets);
  }

  /** Replaces the root's history by a summary: now, or before its next request if it is at work. */
  async compact(): Promise<RunResult> {
    const tree = this.#tree;
    const idle = !tree.registry.root.pending;
    this.#host.start(() => {
      if (idle) tree.record(ROOT, { type: "woken" });
      tree.record(ROOT, { type: "compaction_asked", idle });
    });
    return await this.#host.finish();
  }

  /** Updates the project's memory if an update is due. It runs as a task, which a new run stops. */
  dream(options?: { force?: boolean; dryRun?: boolean }): Promise<DreamResult> {
    return this.#extensions.memory.dream(options);
  }

  /** Moves all foreground commands and children to the background, without restarting them. */
  background(): void {
    this.#tree.changes.emit(BACKGROUND);
  }

  /** Stops every agent and task. The session stays open. */
  async stop(): Promise<void> {
    this.#host.cancelPendingSpawns();
    await this.agent(ROOT).stop();
  }

  /** Stops what still runs or, with `suspend`, leaves it for a later process to continue. */
  close({ suspend = false } = {}): Promise<void> {
    this.#closed ??= this.#close(suspend);
    return this.#closed;
  }

  /** The same as `close()`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #handleOf(spawned: Spawned): AgentHandle {
    return new AgentHandle(this.#host, this.#extensions.worktrees.merges, spawned);
  }

  async #close(isSuspending: boolean): Promise<void> {
    const tree = this.#tree;
    this.#host.cancelPendingSpawns();
    try {
      if (tree.signal.aborted) return;
      if (!isSuspending && !tree.state.suspended && !isQuiet(tree.state)) await stop(tree, tree.registry.root);
      suspend(tree, { reason: "signal", message: "It was closed before the run ended." });
      await tree.journal.committed();
      // Whoever waited for what just ended reads its result first.
      await new Promise(setImmediate);
    } finally {
      await using _held = this.#held;
      await tree.close();
    }
  }
}
