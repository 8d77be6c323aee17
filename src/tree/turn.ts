import type { Access } from "../core/authority.ts";
import type { Delta, Event, NewEvent, Spend, Suspension } from "../core/events.ts";
import type { Model } from "../core/model.ts";
import { ROOT } from "../core/paths.ts";
import { type CallInterceptor, type CallRef, deliveryOf, type Turn } from "../core/runner.ts";
import { type Agent, childByCall, type PendingResult } from "../core/state.ts";
import type { Job } from "../core/task.ts";
import type { FileView, ToolOutput } from "../core/tool.ts";
import type { Usage } from "../core/usage.ts";
import { authorize } from "./approvals.ts";
import { type Rates, ratesOf } from "./budget.ts";
import { suspend } from "./cancel.ts";
import { chargeFor, finishCall } from "./finish.ts";
import { callInterceptorOf } from "./intercept-calls.ts";
import { deliverable, hasMail } from "./mail.ts";
import type { Tree } from "./tree.ts";

/** Shared, since a stack trace for every turn would cost more than the turn's bookkeeping. */
const OVER = new DOMException("The turn is over.", "AbortError");

/** A runner's handle on the tree. Once it is aborted, the runner can record nothing more. */
export class ActiveTurn implements Turn {
  readonly agent: Agent;
  readonly pending: PendingResult;
  /** Of the request in flight: the answer so far, all output so far, and its price. */
  unfinished = "";
  streamed = "";
  rates?: Rates;
  environment?: string;
  readonly interceptor?: CallInterceptor;
  readonly #tree: Tree;
  readonly #controller = new AbortController();
  #listener?: (event: Event) => void;

  constructor(tree: Tree, agent: Agent, pending: PendingResult) {
    this.#tree = tree;
    this.agent = agent;
    this.pending = pending;
    this.interceptor = callInterceptorOf(tree, agent);
  }

  get signal() {
    return this.#controller.signal;
  }

  get state() {
    return this.#tree.state;
  }

  get journal() {
    return this.#tree.journal;
  }

  get workspace() {
    return this.#tree.workspaceOf(this.agent);
  }

  get mode() {
    return this.#tree.modeOf(this.agent);
  }

  get spill() {
    return this.#tree.deps.folder.spill;
  }

  /** The tree, for as long as this turn may act on it. */
  get #live(): Tree {
    this.signal.throwIfAborted();
    return this.#tree;
  }

  abort(): void {
    this.#tree.turns.delete(this.agent);
    this.#controller.abort(OVER);
  }

  hear(event: Event): void {
    if (event.type === "replied" || event.type === "request_ended") this.unfinished = this.streamed = "";
    this.#listener?.(event);
  }

  follow(listener: (event: Event) => void): void {
    this.#listener = listener;
  }

  record(event: NewEvent): void {
    // The process that charges a request after a crash has no rates.
    const rates = event.type === "requested" && this.rates;
    this.#live.record(this.agent.path, rates ? { ...event, usd: rates.input * event.estimate } : event);
  }

  async committed(): Promise<void> {
    await this.journal.committed();
    this.signal.throwIfAborted();
  }

  stream(kind: Delta["kind"] | "tool", text: string): void {
    if (this.signal.aborted) return;
    this.streamed += text;
    if (kind === "text") this.unfinished += text;
    if (kind !== "tool") this.#tree.feed.emit("delta", { type: "delta", agent: this.agent.path, kind, text });
  }

  hasMail(): boolean {
    return hasMail(this.#tree, this.agent);
  }

  deliver(): void {
    const delivery = deliveryOf(
      this,
      deliverable(this.#live, this.agent).map(({ seq }) => seq),
    );
    if (delivery) this.record(delivery);
  }

  slot(): Promise<Disposable> {
    // A supervisor shares the slot of the agent that it decides for, whose tool may hold one while it waits.
    const { approvals, agents } = this.state;
    const asker = agents.get(approvals.get(this.agent.spec.call ?? "")?.agent ?? "");
    return this.#live.slots.acquire(asker?.parent ? asker : this.agent, this.signal);
  }

  openWorkspace(options: { whole: boolean }): Promise<void> {
    return this.#live.openWorkspace(this.agent, this.signal, options);
  }

  async reserve(model: Pick<Model, "id" | "price">, inputTokens: number, outputTokens: number) {
    const { budget, limits } = this.#live;
    if (limits.budgetUsd !== undefined) this.rates = await ratesOf(model, inputTokens, outputTokens);
    return await budget.reserve({ agent: this.agent, inputTokens, outputTokens, rates: this.rates }, this.signal);
  }

  charge(usage?: Usage): Spend {
    return chargeFor(this.#tree, this.agent, usage);
  }

  /** A background job outlives the turn, and asks with a signal of its own. */
  authorize(call: CallRef, access: Access, signal = this.signal): Promise<string | undefined> {
    return authorize(this.#tree, this.agent, call, access, signal);
  }

  runJob(call: string, job: Job, options: { background?: boolean; signal: AbortSignal }): Promise<ToolOutput> {
    return this.#live.tasks.run(this.agent, job, { call, ...options });
  }

  finishCall(call: string, output: ToolOutput, files?: FileView[]): void {
    finishCall(this.#live, this.agent, call, output, files);
  }

  pause(suspension: Suspension): void {
    const tree = this.#live;
    const { state } = tree;
    // A supervisor gets no slot from now on, so a tool that waits for one can't finish.
    const isStuck = (holder: object) =>
      state.approvals
        .values()
        .some(({ id, agent }) => state.agents.get(agent) === holder && childByCall(state, ROOT, id)?.pending);
    tree.slots.drain(() => tree.signal.aborted || suspend(tree, suspension), isStuck);
  }
}
