/** One workflow at work, as the job of its task. A session imports this file, and all behind it, lazily. */
import { appendFileSync } from "node:fs";
import { Refusal } from "../../core/errors.ts";
import type { Origin } from "../../core/spawn.ts";
import type { Agent } from "../../core/state.ts";
import type { Job, JobOutcome } from "../../core/task.ts";
import { brief } from "../../core/text.ts";
import { type Choice, Guide } from "./guide.ts";
import type { RunContext } from "./nodes/attempt.ts";
import { type Plan, type PlanOptions, planOf, type Source } from "./plan.ts";
import { Scheduler } from "./scheduler.ts";
import { type NodeResults, resultsOf, summaryOf } from "./summary.ts";
import type { Outcome } from "./unit.ts";

/** A running workflow updates its task this often at most. */
const UPDATE_MS = 100;

/** A workflow that was built in code needs no YAML parser. */
export async function loadPlan(source: Source, options: PlanOptions): Promise<Plan> {
  if ("definition" in source) return planOf(source.definition, options);
  const { parsePlan, readPlan } = await import("./file.ts");
  if ("text" in source) return parsePlan(source.text, options);
  return { ...readPlan(source.onDisk ?? source.file, options, source.shown), file: source.file };
}

export class WorkflowRun {
  readonly #plan: Plan;
  readonly #context: RunContext;
  readonly #scheduler: Scheduler;
  #guide?: Guide;

  constructor(plan: Plan, context: RunContext) {
    this.#plan = plan;
    this.#context = context;
    this.#scheduler = new Scheduler(plan, context);
  }

  /** The task's file gets a line for each node that ends. */
  async run(task: Parameters<Job["run"]>[0]): Promise<JobOutcome> {
    const { progress } = this.#scheduler;
    const { tree, workflow } = this.#context;
    using guide = this.#plan.mode === "guided" ? new Guide(this.#scheduler, this.#context) : undefined;
    this.#guide = guide;
    const unwritten: Outcome[] = [];
    let timer: Disposable | undefined;
    const flush = () => {
      timer?.[Symbol.dispose]();
      timer = undefined;
      if (unwritten.length === 0) return;
      try {
        const lines = unwritten.splice(0).map(({ name, status, text }) => `${name}: ${status}. ${brief(text, 200)}\n`);
        appendFileSync(task.file, lines.join(""), { mode: 0o600 });
        task.progress(`${progress.ended} of ${progress.total} nodes ended`);
      } catch (error) {
        tree.end(error as Error);
      }
    };
    using _flush = { [Symbol.dispose]: flush };
    progress.onEnd = (outcome) => {
      unwritten.push(outcome);
      timer ??= tree.deps.clock.after(UPDATE_MS, flush);
      guide?.report(outcome);
    };
    await this.#scheduler.run();
    progress.noteMerges();
    return summaryOf(workflow, [...progress.nodes.values()]);
  }

  async choose(origin: Origin, choice: Choice): Promise<Agent> {
    if (!this.#guide) throw new Refusal(`${this.#context.workflow.id} is automatic, and starts its nodes by itself.`);
    return await this.#guide.choose(origin, choice);
  }

  results(): NodeResults {
    return resultsOf([...this.#scheduler.progress.nodes.values()]);
  }
}
