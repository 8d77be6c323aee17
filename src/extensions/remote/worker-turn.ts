/** The `Turn` that a step has on a worker. What it records goes to the log, and from there to the session's journal. */

import { randomUUID } from "node:crypto";
import { type Access, narrower, type PermissionMode, type Policy, type Workspace } from "../../core/authority.ts";
import { systemClock } from "../../core/clock.ts";
import type { Spill } from "../../core/envelope.ts";
import { describeEnvironment } from "../../core/environment.ts";
import { Refusal } from "../../core/errors.ts";
import type { NewEvent, Spend, Suspension } from "../../core/events.ts";
import type { Model } from "../../core/model.ts";
import type { Ending } from "../../core/result.ts";
import { type BudgetLevel, type CallRef, deliveryOf, type Reservation, type Turn } from "../../core/runner.ts";
import type { Agent, PendingResult } from "../../core/state.ts";
import type { Job } from "../../core/task.ts";
import type { FileView, ToolOutput } from "../../core/tool.ts";
import { type Usage, weigh } from "../../core/usage.ts";
import { questionOf } from "../../tree/approvals.ts";
import { affordableOutput, LEAST_OUTPUT, type Rates, ratesOf } from "../../tree/budget.ts";
import { estimateUsage, finishEventsOf } from "../../tree/finish.ts";
import { redacting } from "../../workspace/shell/redact.ts";
import { type Batch, redacted, type SessionTerms, type Streamed } from "./log.ts";
import type { Replica } from "./replica.ts";
import type { Need, RemoteTurn } from "./state.ts";

/** Streamed text is sent at most this often, since each piece is an event in the workflow's history. */
const STREAM_MS = 1000;

/** Ends the step, so that an agent that waits for the session holds nothing on the worker. */
export class WaitingForSession extends Error {}

export interface WorkerTurnDeps {
  replica: Replica;
  terms: SessionTerms;
  signal: AbortSignal;
  workspace: Workspace;
  /** The session's permissions and the worker's. A call must pass both. */
  sides: { policy: Policy; mode: PermissionMode }[];
  /** The rates of a request that a dead worker left open. */
  rates?: Rates;
  secrets: string[];
  spill: Spill;
  outputFile(name: string): string;
  slot(): Promise<Disposable>;
  /** Pushes the files if any of these tools can write. Returns the commit, if anything changed. */
  pushFiles(tools: string[]): Promise<string | undefined>;
  /** Writes to the log. For a batch, it throws if the step has been given to another worker. */
  send(entry: Batch | Streamed): Promise<void>;
}

export class WorkerTurn implements Turn {
  readonly agent: Agent;
  readonly pending: PendingResult;
  readonly signal: AbortSignal;
  readonly workspace: Workspace;
  readonly spill: Spill;
  readonly environment = describeEnvironment(systemClock.now());
  /** The output so far of the request in flight. */
  streamed = "";
  rates?: Rates;
  readonly #deps: WorkerTurnDeps;
  readonly #remote: RemoteTurn;
  readonly #controller = new AbortController();
  #unsent: NewEvent[] = [];
  #unsentText = "";
  /** Holds back what may be the start of a key. */
  #filter?: ReturnType<typeof redacting>;
  #streamTimer?: NodeJS.Timeout;
  #streamedAt = 0;
  #sent: Promise<void> = Promise.resolve();

  constructor(deps: WorkerTurnDeps) {
    const agent = deps.replica.state.agents.get(deps.replica.path);
    if (!agent?.pending?.remote) throw new Error("The session's first update has no turn in it.");
    this.#deps = deps;
    this.agent = agent;
    this.pending = agent.pending;
    this.#remote = agent.pending.remote;
    this.workspace = deps.workspace;
    this.spill = deps.spill;
    this.rates = deps.rates;
    this.signal = AbortSignal.any([deps.signal, this.#controller.signal]);
  }

  get state() {
    return this.#deps.replica.state;
  }

  get journal() {
    return this.#deps.replica;
  }

  get mode() {
    return this.#deps.sides.map(({ mode }) => mode).reduce((a, b) => narrower(a, b));
  }

  record(event: NewEvent): void {
    this.signal.throwIfAborted();
    const safe = redacted(event, this.#deps.secrets);
    if (event.type === "replied" || event.type === "request_ended") [this.#unsentText, this.#filter] = ["", undefined];
    this.#deps.replica.record(safe);
    this.#unsent.push(safe);
  }

  /** Sends what was recorded. A failure aborts the step, since nothing may build on events that the log lacks. */
  async committed(): Promise<void> {
    this.#sent = this.#sent.then(async () => {
      const batch = await this.takeBatch();
      if (batch) await this.#deps.send(batch);
    });
    await this.#sent.catch((error) => this.#controller.abort(error));
    this.signal.throwIfAborted();
  }

  /** Takes the events that are not yet sent. A call's result goes in one batch with the files that it changed. */
  async takeBatch(ending?: Ending): Promise<Batch | undefined> {
    const { replica, pushFiles } = this.#deps;
    const commit = await pushFiles(
      this.#unsent.flatMap((event) => (event.type === "tool_finished" ? [event.tool] : [])),
    );
    if (commit) this.record({ type: "remote_saved", by: "worker", commit });
    if (this.#unsent.length === 0 && !ending) return undefined;
    const batch = { id: randomUUID(), heard: replica.receivedUntil, drafts: this.#unsent, ending };
    this.#unsent = [];
    replica.unconfirmed.add(batch.id);
    return batch;
  }

  /** The replica keeps the history up to date. */
  follow(): void {}

  stream(kind: string, text: string): void {
    this.streamed += text;
    if (kind !== "text") return;
    this.#filter ??= redacting(this.#deps.secrets, (safe) => {
      this.#unsentText += safe;
    });
    this.#filter.write(Buffer.from(text));
    this.#streamTimer ??= setTimeout(() => this.#sendText(), Math.max(0, this.#streamedAt + STREAM_MS - Date.now()));
  }

  hasMail(): boolean {
    return this.#deps.replica.unread.size > 0;
  }

  deliver(): void {
    const delivery = deliveryOf(this, [...this.#deps.replica.unread]);
    if (delivery) this.record(delivery);
  }

  slot(): Promise<Disposable> {
    return this.#deps.slot();
  }

  async reserve(model: Model, inputTokens: number, outputTokens: number): Promise<Reservation | BudgetLevel> {
    const { lease, answers, recalled } = this.#remote;
    this.streamed = "";
    const rates = this.#deps.terms.priced ? await ratesOf(model, inputTokens, outputTokens) : undefined;
    this.rates = rates;
    const byPrice = rates ? affordableOutput(lease.usd, inputTokens, rates) : outputTokens;
    const affordable = recalled ? 0 : Math.min(outputTokens, affordableOutput(lease.tokens, inputTokens), byPrice);
    if (affordable === outputTokens) return { maxOutputTokens: affordable, [Symbol.dispose]() {} };
    // Less output is enough only once the session has said that the budget has no more.
    const id = `lease ${inputTokens}`;
    const { spent, limitedBy } = answers.get(id) ?? {};
    if (limitedBy && affordable >= LEAST_OUTPUT)
      return { maxOutputTokens: affordable, limitedBy, [Symbol.dispose]() {} };
    if (spent) return spent;
    this.ask(id, { kind: "lease", inputTokens, outputTokens });
    throw new WaitingForSession();
  }

  charge(usage: Usage = estimateUsage(this.agent, this)): Spend {
    return { usage, tokens: weigh(usage, this.#deps.terms.cachedWeight) };
  }

  /**
   * Asks the session, unless `id` is already asked. The lease goes back first, so that a waiting parent can't keep the
   * budget from its child.
   */
  ask(id: string, need: Need): void {
    this.#returnLease();
    if (!this.#remote.needs.has(id)) this.record({ type: "remote_asked", id, need });
  }

  async authorize(call: CallRef, access: Access): Promise<string | undefined> {
    const { sides, terms, replica } = this.#deps;
    const scope = { workspace: this.workspace, granted: terms.granted };
    const rulings = await Promise.all(
      sides.map(({ policy, mode }) => policy.rule(call.tool, access, { ...scope, mode })),
    );
    const ruling = questionOf(rulings, call);
    if (!ruling) return undefined;

    const id = `approval ${call.id} ${ruling.reason}`;
    const answer = () => this.#remote.answers.get(id);
    // A command can end while its question about the network is open.
    const isOver = () => answer() || !this.pending.calls.has(call.id);
    while (!isOver()) {
      this.ask(id, { kind: "approval", call: { id: call.id, tool: call.tool, input: call.input }, access, ruling });
      await this.committed();
      // A lease that arrives meanwhile is given back, since the approver may be an agent that needs the budget.
      const hasChanged = () => isOver() || this.#remote.lease.tokens > 0;
      await replica.readUntil(hasChanged, this.signal).catch((error) => this.#controller.abort(error));
      this.signal.throwIfAborted();
    }
    const { refusal, feedback } = answer() ?? { refusal: "The call has ended." };
    if (refusal) throw new Refusal(refusal);
    return feedback;
  }

  async runJob(_call: string, job: Job, options: { background?: boolean; signal: AbortSignal }): Promise<ToolOutput> {
    if (options.background || job.service) {
      throw new Refusal("A remote agent can't leave work in the background. Start it and use it in one command.");
    }
    const id = randomUUID();
    return await job.run({ id, file: this.#deps.outputFile(id), signal: options.signal, progress() {} });
  }

  finishCall(call: string, output: ToolOutput, files?: FileView[]): void {
    for (const event of finishEventsOf(this.agent, call, output, files)) this.record(event);
  }

  /** Gives the lease back, so that the next request waits until the session is resumed. */
  pause(suspension: Suspension): void {
    this.#returnLease();
    this.record({ type: "remote_paused", ...suspension });
  }

  #sendText(): void {
    const text = this.#unsentText;
    [this.#unsentText, this.#streamTimer, this.#streamedAt] = ["", undefined, Date.now()];
    if (text && !this.signal.aborted) this.#deps.send({ text }).catch(() => {});
  }

  #returnLease(): void {
    const { tokens, usd } = this.#remote.lease;
    if (tokens !== 0 || usd !== 0) this.record({ type: "remote_leased", tokens: -tokens, usd: -usd });
  }
}
