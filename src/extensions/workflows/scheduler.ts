/** Starts each unit the moment that its own needs are met: the longest remaining path first, where not all fit. */
import TinyQueue from "tinyqueue";
import { onAbort } from "../../core/abort.ts";
import { stop } from "../../tree/cancel.ts";
import { Executor } from "./executor.ts";
import type { AttemptWithFailure, RunContext } from "./nodes/attempt.ts";
import type { Plan } from "./plan.ts";
import { Progress } from "./progress.ts";
import { previousRunOf } from "./record.ts";
import type { NodeEnding, Unit } from "./unit.ts";

export class Scheduler {
  readonly progress: Progress;
  /** In guided mode, the agents that may start once the coordinator says so. */
  readonly offered = new Map<string, Unit>();
  /** Called whenever more may be on offer. */
  onOffer: () => void = () => {};
  readonly #plan: Plan;
  readonly #context: RunContext;
  readonly #executor: Executor;
  readonly #queue = new TinyQueue<{ unit: Unit; order: number }>(
    [],
    (a, b) => b.unit.node.rank - a.unit.node.rank || a.order - b.order,
  );
  /** The calls of the agents that go on from before a resume. */
  readonly #adopted = new Set<string | undefined>();
  readonly #done = Promise.withResolvers<void>();
  #queued = 0;
  #running = 0;
  #halt?: string;

  constructor(plan: Plan, context: RunContext) {
    this.progress = new Progress(plan, context);
    this.#plan = plan;
    this.#context = context;
    this.#executor = new Executor(context);
  }

  get isIdle(): boolean {
    return this.#running === 0;
  }

  /** Resolves when every node has an outcome. */
  async run(): Promise<void> {
    const { tree, workflow, signal } = this.#context;
    using _abort = onAbort(signal, () => {
      this.#executor.cancelAll("The workflow was stopped.");
      this.#done.reject(signal.reason);
    });
    // An agent that has a result already is at work on a follow-up, not on its node.
    const earlier = [...(tree.state.pendingFor.get(workflow.id) ?? [])].filter(({ lastResult }) => !lastResult);
    this.advance();
    // An agent that no unit adopted works on a version of its node that the file no longer has.
    for (const agent of earlier) if (!this.#adopted.has(agent.spec.call)) stop(tree, agent);
    await this.#done.promise;
  }

  /** Does all that can be done without waiting. */
  advance(): void {
    const { progress } = this;
    if (this.#context.signal.aborted) return;
    progress.release(this.#place);
    if (this.#plan.fail_fast && progress.failure) {
      this.#halt ??= `${progress.failure.name} did not complete, and the workflow has fail_fast.`;
    }
    if (this.#halt) this.#skipRest(this.#halt);
    while (this.#running < this.#context.tree.limits.maxRunning) {
      const next = this.#queue.pop();
      if (!next) break;
      this.start(next.unit);
    }
    this.onOffer();
    if (progress.ended === progress.total) this.#done.resolve();
  }

  start(unit: Unit, attempt?: AttemptWithFailure): void {
    this.offered.delete(unit.name);
    this.#running++;
    const finish = (ending: NodeEnding) => {
      if (this.#context.signal.aborted) return;
      this.#running--;
      this.progress.end(unit, ending);
      this.advance();
    };
    this.#executor.run(unit, attempt).then(finish).catch(this.#done.reject);
  }

  /** Stops what runs, and skips what has not started. */
  halt(reason: string): void {
    this.#halt ??= reason;
    this.advance();
  }

  /** Takes a unit whose needs are met: ends it from the journal, resumes it, offers it or queues it. */
  readonly #place = (unit: Unit): void => {
    const past = previousRunOf(this.#context, unit);
    if (past && "status" in past) this.progress.end(unit, past);
    else if (past) {
      this.#adopted.add(past.call);
      this.start(unit, past);
    } else if (unit.work.kind === "agent" && this.#plan.mode === "guided") this.offered.set(unit.name, unit);
    else this.#queue.push({ unit, order: this.#queued++ });
  };

  /** Skips all that hasn't started, and cancels what runs. The dependants of a skipped unit are skipped in turn. */
  #skipRest(text: string): void {
    const skip = (unit: Unit) => this.progress.end(unit, { status: "skipped", text });
    for (let next = this.#queue.pop(); next; next = this.#queue.pop()) skip(next.unit);
    this.offered.forEach(skip);
    this.offered.clear();
    this.progress.release(this.#place);
    this.#executor.cancelAll(text);
  }
}
