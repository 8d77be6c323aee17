/** Starts each unit the moment that its own needs are met: the longest remaining path first, where not all fit. */
import TinyQueue from "tinyqueue";
import { onAbort } from "../../core/abort.ts";
import { stop } from "../../tree/cancel.ts";
import { Executor } from "./executor.ts";
import type { InformedAttempt, Parts } from "./nodes/attempt.ts";
import type { Plan } from "./plan.ts";
import { Progress } from "./progress.ts";
import { pastOf } from "./record.ts";
import type { NodeEnding, Unit } from "./unit.ts";

export class Scheduler {
  readonly progress: Progress;
  /** In guided mode, the agents that may start once the coordinator says so. */
  readonly offered = new Map<string, Unit>();
  /** Called whenever more may be on offer. */
  onOffer: () => void = () => {};
  readonly #plan: Plan;
  readonly #parts: Parts;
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

  constructor(plan: Plan, parts: Parts) {
    this.progress = new Progress(plan, parts);
    this.#plan = plan;
    this.#parts = parts;
    this.#executor = new Executor(parts);
  }

  get isIdle(): boolean {
    return this.#running === 0;
  }

  /** Resolves when every node has an outcome. */
  async run(): Promise<void> {
    const { tree, workflow, signal } = this.#parts;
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
    if (this.#parts.signal.aborted) return;
    progress.release(this.#place);
    if (this.#plan.fail_fast && progress.failure) {
      this.#halt ??= `${progress.failure.name} did not complete, and the workflow has fail_fast.`;
    }
    if (this.#halt) this.#skipRest(this.#halt);
    while (this.#running < this.#parts.tree.limits.maxRunning) {
      const next = this.#queue.pop();
      if (!next) break;
      this.start(next.unit);
    }
    this.onOffer();
    if (progress.ended === progress.total) this.#done.resolve();
  }

  start(unit: Unit, attempt?: InformedAttempt): void {
    this.offered.delete(unit.name);
    this.#running++;
    const finish = (ending: NodeEnding) => {
      if (this.#parts.signal.aborted) return;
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
    const past = pastOf(this.#parts, unit);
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
